//! Postgres, and a control plane with Leasehold's account on it.

use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use leasehold::{
    cluster::Client,
    domain::clusters::Credential,
    sandbox::{ControlPlane, DEFAULT_KUBERNETES, Durability, Postgres, scratch_dir},
};

pub const LEASEHOLD: &str = env!("CARGO_BIN_EXE_leasehold");

pub struct Stage {
    pub postgres: Postgres,
    pub dir: PathBuf,
    /// The kubeconfig of Leasehold's account, and a client with it.
    pub account: String,
    pub client: Client,
    _plane: ControlPlane,
}

pub fn run(command: &mut Command, input: &str) -> String {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{:?} failed", command.get_program());
    String::from_utf8(output.stdout).unwrap()
}

impl Stage {
    pub async fn start() -> Self {
        let dir = scratch_dir("bench").unwrap();
        let postgres = Postgres::start(&dir.join("postgres"), Durability::Throwaway).await.unwrap();
        let plane =
            ControlPlane::start(&dir.join("plane"), DEFAULT_KUBERNETES, Durability::Throwaway)
                .await
                .unwrap();
        let (own, manifest) = (
            plane.admin_kubeconfig(),
            run(Command::new(LEASEHOLD).args(["cluster", "manifest"]), ""),
        );
        run(
            Command::new(plane.kubectl())
                .env("HOME", &dir)
                .env("KUBECONFIG", &own)
                .args(["apply", "-f", "-"]),
            &manifest,
        );
        let account = run(
            Command::new(LEASEHOLD).args(["cluster", "kubeconfig", "--kubeconfig"]).arg(&own),
            "",
        );
        let client =
            Client::connect(&Credential::from_kubeconfig(&account).unwrap()).await.unwrap();
        Self { postgres, dir, account, client, _plane: plane }
    }
}

/// Waits, for up to a minute, until the controllers have caught up and the machine is nearly idle.
pub async fn settle() {
    let ticks = || -> Vec<f64> {
        let stat = std::fs::read_to_string("/proc/stat").unwrap();
        stat.split_whitespace().skip(1).take(7).map(|count| count.parse().unwrap()).collect()
    };
    for _ in 0..60 {
        let before = ticks();
        tokio::time::sleep(Duration::from_secs(1)).await;
        let spent: Vec<_> = ticks().iter().zip(before).map(|(now, before)| now - before).collect();
        if spent[3] > 0.85 * spent.iter().sum::<f64>() {
            return;
        }
    }
}
