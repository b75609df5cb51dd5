//! Real control planes with Leasehold's account on them, and kubectl as any of their users.

use std::{
    fs::File,
    io::{Seek, SeekFrom},
    path::{Path, PathBuf},
};

use leasehold::sandbox::{ControlPlane, Durability, scratch_dir};
use serde_json::Value;
use tokio::{process::Command, sync::OnceCell};

use super::program::{self, Ran, leasehold};

pub const NEW: &str = "1.34";
pub const OLD: &str = "1.18.8";

pub struct Cluster {
    pub plane: ControlPlane,
    /// The kubeconfig of Leasehold's own ServiceAccount.
    pub account: String,
    dir: PathBuf,
}

/// What an API server has logged since some moment.
pub struct AuditTail {
    file: PathBuf,
    start: u64,
}

impl AuditTail {
    pub fn lines_with(&self, words: &str) -> String {
        let mut file = File::open(&self.file).unwrap();
        file.seek(SeekFrom::Start(self.start)).unwrap();
        let log = std::io::read_to_string(file).unwrap();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.filter(|line| line.contains(words)).collect()
    }
}

impl Cluster {
    /// The one control plane of this version that all tests use.
    pub async fn shared(version: &str) -> &'static Cluster {
        static CLUSTERS: [(&str, OnceCell<Cluster>); 2] =
            [(NEW, OnceCell::const_new()), (OLD, OnceCell::const_new())];
        let (_, cell) =
            CLUSTERS.iter().find(|(known, _)| *known == version).expect("a version that is shared");
        cell.get_or_init(|| Cluster::start(version)).await
    }

    /// For a test that stops its cluster or harms it for others.
    pub async fn start(version: &str) -> Cluster {
        leasehold::install_crypto();
        let dir = scratch_dir("cluster").unwrap();
        std::fs::write(dir.join("audit-policy.yaml"), leasehold::domain::denials::setup::POLICY)
            .unwrap();
        let plane = plane(&dir, version).await;
        let own = plane.admin_kubeconfig();
        let mut cluster = Cluster { plane, account: String::new(), dir };
        cluster.admin().apply(&leasehold(&["cluster", "manifest"], "").await.ok()).await.ok();
        cluster.account =
            leasehold(&["cluster", "kubeconfig", "--kubeconfig", own.to_str().unwrap()], "")
                .await
                .ok();
        cluster
    }

    /// Stops the control plane, and starts that of another version on its data, keys and ports.
    pub async fn upgrade(self, version: &str) -> Cluster {
        let Cluster { plane: old, account, dir } = self;
        drop(old);
        let file = dir.join("plane/control-plane.json");
        let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        record["minor"] = version.split('.').nth(1).unwrap().parse::<u32>().unwrap().into();
        std::fs::write(file, record.to_string()).unwrap();
        Cluster { plane: plane(&dir, version).await, account, dir }
    }

    /// The lines of the API server's audit log that hold `words`.
    pub fn audit_log(&self, words: &str) -> String {
        AuditTail { file: self.audit_file(), start: 0 }.lines_with(words)
    }

    /// A shared cluster's whole log takes seconds to read, which a test of timing cannot spare.
    pub fn audit_log_from_now(&self) -> AuditTail {
        let file = self.audit_file();
        AuditTail { start: std::fs::metadata(&file).unwrap().len(), file }
    }

    pub fn audit_file(&self) -> PathBuf {
        self.dir.join("audit.log")
    }

    pub fn admin(&self) -> Kubectl {
        Kubectl {
            program: self.plane.kubectl(),
            kubeconfig: self.plane.admin_kubeconfig(),
            home: self.dir.clone(),
        }
    }

    /// With a client certificate of their own.
    pub fn user(&self, name: &str, groups: &[&str]) -> Kubectl {
        self.with_kubeconfig(&self.plane.kubeconfig_for(name, groups).unwrap())
    }

    pub fn with_kubeconfig(&self, text: &str) -> Kubectl {
        let kubeconfig = self.dir.join(super::unique("kubeconfig"));
        std::fs::write(&kubeconfig, text).unwrap();
        Kubectl { kubeconfig, ..self.admin() }
    }
}

async fn plane(dir: &Path, version: &str) -> ControlPlane {
    let flags = vec![
        format!("--audit-policy-file={}/audit-policy.yaml", dir.display()),
        format!("--audit-log-path={}/audit.log", dir.display()),
        // Past the default size the log would be rotated under the tests that read it.
        "--audit-log-maxsize=10000".into(),
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into(),
    ];
    ControlPlane::start_with(&dir.join("plane"), version, Durability::Throwaway, flags)
        .await
        .unwrap()
}

/// The admission policies of one test's server. The API server tries each policy on each write, so
/// those that were left would slow every later test.
pub struct Policies {
    pub cluster: &'static Cluster,
    /// The id of the server's record of the cluster.
    pub id: String,
}

impl Policies {
    /// A failure costs only time, so it fails no test.
    pub fn remove(&self) {
        let Kubectl { program, kubeconfig, .. } = self.cluster.admin();
        for kind in ["validatingadmissionpolicybindings", "validatingadmissionpolicies"] {
            let selector = format!("labelSelector=leasehold.dev/guarded-by={}", self.id);
            let path = format!("/apis/admissionregistration.k8s.io/v1/{kind}?{selector}");
            let mut command = std::process::Command::new(&program);
            command.env_clear().arg("--kubeconfig").arg(&kubeconfig);
            let _ = command.args(["--request-timeout=20s", "delete", "--raw", &path]).output();
        }
    }
}

#[derive(Clone)]
pub struct Kubectl {
    pub program: PathBuf,
    pub kubeconfig: PathBuf,
    pub home: PathBuf,
}

impl Kubectl {
    /// `line` is split at its spaces.
    pub async fn run(&self, line: &str) -> Ran {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>(), "").await
    }

    pub async fn run_with(&self, arguments: &[&str], input: &str) -> Ran {
        program::run(self.command().args(arguments), input).await
    }

    /// It ends when its child is dropped.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", &self.home).arg("--kubeconfig").arg(&self.kubeconfig);
        command.kill_on_drop(true);
        command
    }

    pub async fn apply(&self, manifest: &str) -> Ran {
        self.run_with(&["apply", "-f", "-"], manifest).await
    }

    /// What `kubectl get` finds, or null.
    pub async fn get(&self, what: &str) -> Value {
        let found = self.run(&format!("get {what} --ignore-not-found -o json")).await.ok();
        if found.is_empty() { Value::Null } else { serde_json::from_str(&found).unwrap() }
    }

    /// Asks the API server, as in `create pods -n search`.
    pub async fn can(&self, what: &str) -> bool {
        let answer = self.run(&format!("auth can-i {what}")).await;
        assert!(answer.stdout.starts_with("yes") || answer.stdout.starts_with("no"), "{answer:?}");
        answer.stdout.starts_with("yes")
    }
}
