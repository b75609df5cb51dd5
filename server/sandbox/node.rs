//! A one-node cluster on which pods really run, in Linux namespaces of its own.

use std::{
    ffi::OsStr,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use serde_json::Value;

use super::{Process, install, places};

const SCRIPT: &str = include_str!("node.sh");
const PROGRAMS: [&str; 5] =
    ["kubernetes-server=1.34", "kubernetes-node=1.34", "kubernetes-client=1.34", "etcd", "coredns"];

/// It is stopped and removed on drop. Only [`Node::command`] reaches its network.
pub struct Node {
    process: Option<Process>,
    dir: PathBuf,
}

impl Node {
    /// Why this machine cannot make one, if it cannot.
    pub fn obstacle() -> Option<String> {
        let checked = Command::new("bash").args(["-c", SCRIPT, "node.sh", "check", "/"]).output();
        match checked {
            Ok(output) if output.status.success() => None,
            Ok(output) => Some(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
            Err(error) => Some(format!("it takes bash: {error}")),
        }
    }

    /// Returns once it runs pods. It has the image `local/busybox:1`, and can pull none.
    pub async fn start() -> Result<Node> {
        let programs = install(&PROGRAMS).await?;
        // Its own user ids cannot enter a scratch directory.
        let dir =
            std::env::temp_dir().join(format!("leasehold-node-{:08x}", rand::random::<u32>()));
        places::create_public_dir(&dir)?;
        let mut node = Node { process: None, dir };
        fs::write(node.dir.join("node.sh"), SCRIPT)?;
        finish(node.script("fetch").arg(programs.path()))?;
        let log = node.dir.join("node.log");
        let mut process =
            Process::spawn_stopped_by(Signal::SIGKILL, "the node", node.script("up"), &log)?;
        process.wait_until(|| node.is_ready()).await?;
        node.process = Some(process);
        finish(&mut node.script("busybox"))?;
        Ok(node)
    }

    /// The kubectl of its version.
    pub async fn kubectl() -> Result<PathBuf> {
        Ok(install(&PROGRAMS).await?.bin("kubectl"))
    }

    /// A program of this machine, run on the node's network with an admin's `KUBECONFIG`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.script("run");
        command.arg(program);
        command
    }

    /// Loads a directory as an image. `config` is the `config` object of an OCI image.
    pub fn load_directory(&self, name: &str, root: &Path, config: &Value) -> Result<()> {
        finish(self.script("image").arg(name).arg(root).arg(config.to_string()))
    }

    /// Loads the images in an archive, as `docker save` writes it.
    pub fn load_archive(&self, archive: &Path) -> Result<()> {
        finish(self.script("load").stdin(File::open(archive)?))
    }

    /// Which of its programs have ended, each with the end of its log. Empty while all of them run.
    pub fn crashes(&self) -> Result<String> {
        Ok(fs::read_to_string(self.dir.join("crashes.log"))?)
    }

    async fn is_ready(&self) -> bool {
        let mut wait = tokio::process::Command::from(self.command("kubectl"));
        wait.args(["wait", "--for=condition=Ready", "--timeout=5s", "node/node"]);
        let status = wait.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).status();
        status.await.is_ok_and(|status| status.success())
    }

    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new("bash");
        command.arg(self.dir.join("node.sh")).arg(verb).arg(&self.dir);
        command
    }
}

fn finish(command: &mut Command) -> Result<()> {
    let output = command.output().context("cannot run the node's script")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

impl Drop for Node {
    fn drop(&mut self) {
        self.process = None;
        let _left_behind = fs::remove_dir_all(&self.dir);
    }
}
