//! `leasehold demo`, as a script meets it.

use std::{fs, path::Path, process::Command};

use leasehold::sandbox::Process;
use serde_json::Value;

use super::{Api, program::under_test};

/// Returns the process and its `demo.json`. Its state is in `dir/state`, and what it prints in
/// `dir/output`.
pub async fn start(dir: &Path) -> (Process, Value) {
    let mut command = Command::new(under_test());
    command.args(["demo", "--listen", "127.0.0.1:0", "--dir"]).arg(dir.join("state"));
    let (mut demo, ready) = (
        Process::spawn("the demo", command, &dir.join("output")).unwrap(),
        dir.join("state/demo.json"),
    );
    demo.wait_until(|| async { ready.exists() }).await.unwrap();
    (demo, serde_json::from_str(&fs::read_to_string(&ready).unwrap()).unwrap())
}

pub fn api(ready: &Value, name: &str) -> Api {
    Api::new(ready["url"].as_str().unwrap(), ready["users"][name]["token"].as_str().unwrap())
}
