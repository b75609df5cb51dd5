//! Python programs for the tests. Each set has an environment of its own in the build directory.

use std::path::{Path, PathBuf};

use leasehold::sandbox::install;
use tokio::process::Command;

use super::program::run;

/// The directory that holds the programs of these packages.
pub async fn installed(environment: &str, packages: &[&str]) -> PathBuf {
    let python = install(&["python=3.12"]).await.unwrap();
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(environment);
    run(Command::new(python.bin("python")).args(["-m", "venv"]).arg(&dir), "").await.ok();
    let mut pip = Command::new(dir.join("bin/pip"));
    run(pip.args(["install", "--quiet"]).args(packages), "").await.ok();
    dir.join("bin")
}
