//! A one-node cluster on which pods really run, in network namespaces of its own. It takes root.

use std::{
    fs,
    path::{Path, PathBuf},
};

use leasehold::sandbox::{install, scratch_dir};
use tokio::process::Command;

use super::{cluster::Kubectl, program::run};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/support/real-node");
const PROGRAMS: [&str; 5] =
    ["kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd", "coredns"];

/// It ends when this is dropped.
pub struct Node {
    dir: PathBuf,
}

impl Node {
    pub async fn start() -> Node {
        let programs = install(&PROGRAMS).await.unwrap();
        // Its own user ids cannot enter a scratch directory.
        let node = Node { dir: std::env::temp_dir().join(super::unique("leasehold-node")) };
        run(node.script("up").arg(programs.path()), "").await.ok();
        node
    }

    /// Loads an image that has these programs with their libraries, and starts the first.
    pub async fn load_image(&self, name: &str, programs: &[&Path]) {
        let root = scratch_dir("image").unwrap();
        let copy = |from: &Path, to: PathBuf| {
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::copy(from, to).unwrap();
        };
        for program in programs {
            copy(program, root.join("usr/local/bin").join(program.file_name().unwrap()));
            let linked = run(Command::new("ldd").arg(program), "").await.stdout;
            for library in linked.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
                copy(&Path::new("/").join(library), root.join(library));
            }
        }
        run(Command::new("chmod").args(["-R", "a+rX"]).arg(&root), "").await.ok();
        let entry = programs[0].file_name().unwrap().to_str();
        let config = serde_json::json!({"Entrypoint": [entry], "Env": ["PATH=/usr/local/bin"], "User": "10001:10001"});
        run(self.script("image").arg(name).arg(&root).arg(config.to_string()), "").await.ok();
        fs::remove_dir_all(root).unwrap();
    }

    /// Runs an ignored test of this program on the node's network, where nothing can be installed.
    pub async fn run_test(&self, name: &str) {
        let mut command = self.script("run");
        command.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", name]);
        let ran = run(&mut command, "").await;
        assert!(ran.stdout.contains("1 passed"), "{}{}", ran.stdout, ran.stderr);
    }

    /// For such a test.
    pub async fn admin() -> Kubectl {
        Kubectl {
            program: install(&PROGRAMS).await.unwrap().bin("kubectl"),
            kubeconfig: std::env::var_os("KUBECONFIG").expect("the node sets it").into(),
            home: scratch_dir("home").unwrap(),
        }
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new(SCRIPT);
        command.arg(verb).arg(&self.dir);
        command
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ended = self.script("down").into_std().status();
    }
}
