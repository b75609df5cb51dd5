//! Postgres, and a control plane with Leasehold's account on it.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use kube::{
    api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use leasehold::{
    cluster::Client,
    domain::clusters::Credential,
    sandbox::{ControlPlane, DEFAULT_KUBERNETES, Durability, Postgres, scratch_dir},
};
use serde_json::Value;

pub const LEASEHOLD: &str = env!("CARGO_BIN_EXE_leasehold");

/// The server that is measured: this build, unless `LEASEHOLD_PROGRAM` names another, such as the image's.
pub fn server_program() -> std::ffi::OsString {
    std::env::var_os("LEASEHOLD_PROGRAM").unwrap_or(LEASEHOLD.into())
}

pub struct Stage {
    pub postgres: Postgres,
    pub dir: PathBuf,
    pub plane: Plane,
}

pub struct Plane {
    /// The kubeconfig of Leasehold's account, and a client with it.
    pub account: String,
    pub client: Client,
    pub dir: PathBuf,
    running: ControlPlane,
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
        let plane = Plane::start(dir.join("plane")).await;
        Self { postgres, dir, plane }
    }
}

impl Plane {
    pub async fn start(dir: PathBuf) -> Self {
        let running =
            ControlPlane::start(&dir, DEFAULT_KUBERNETES, Durability::Throwaway).await.unwrap();
        let manifest = run(Command::new(LEASEHOLD).args(["cluster", "manifest"]), "");
        run(kubectl(&running, &dir).args(["apply", "-f", "-"]), &manifest);
        let mut kubeconfig = Command::new(LEASEHOLD);
        kubeconfig.args(["cluster", "kubeconfig", "--kubeconfig"]).arg(running.admin_kubeconfig());
        let account = run(&mut kubeconfig, "");
        let client =
            Client::connect(&Credential::from_kubeconfig(&account).unwrap()).await.unwrap();
        Self { account, client, dir, running }
    }

    /// As the cluster's own admin.
    pub fn kubectl(&self) -> Command {
        kubectl(&self.running, &self.dir)
    }

    /// A client of the cluster's own admin.
    pub async fn admin(&self) -> kube::Client {
        client_of(Kubeconfig::read_from(self.running.admin_kubeconfig()).unwrap()).await
    }

    pub async fn user(&self, name: &str) -> kube::Client {
        let kubeconfig = self.running.kubeconfig_for(name, &[]).unwrap();
        client_of(Kubeconfig::from_yaml(&kubeconfig).unwrap()).await
    }

    pub fn metrics(&self) -> String {
        run(self.kubectl().args(["get", "--raw", "/metrics"]), "")
    }

    /// How many calls Leasehold has made, watches included, by the API server's own count. It is
    /// the only ServiceAccount outside `kube-system`.
    pub fn calls(&self) -> f64 {
        let metrics = self.metrics();
        let series =
            "apiserver_flowcontrol_dispatched_requests_total{flow_schema=\"service-accounts\"";
        let line = metrics.lines().find(|line| line.starts_with(series)).unwrap();
        line.rsplit(' ').next().unwrap().parse().unwrap()
    }
}

async fn client_of(kubeconfig: Kubeconfig) -> kube::Client {
    let options = KubeConfigOptions::default();
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
    config.try_into().unwrap()
}

pub async fn apply(client: &kube::Client, object: Value) {
    let object: DynamicObject = serde_json::from_value(object).unwrap();
    let kind = GroupVersionKind::try_from(object.types.as_ref().unwrap()).unwrap();
    let resource = ApiResource::from_gvk(&kind);
    let api: Api<DynamicObject> = match &object.metadata.namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    };
    let name = object.metadata.name.as_ref().unwrap();
    api.patch(name, &PatchParams::apply("bench"), &Patch::Apply(&object)).await.unwrap();
}

fn kubectl(plane: &ControlPlane, home: &Path) -> Command {
    let mut command = Command::new(plane.kubectl());
    command.env("HOME", home).env("KUBECONFIG", plane.admin_kubeconfig());
    command
}

/// Waits, for up to a minute, until the controllers have caught up and the machine is nearly idle.
pub async fn settle() {
    settle_within(60, 0.85).await;
}

/// `idle` is the share of the processors' time that must be free.
pub async fn settle_within(seconds: u32, idle: f64) {
    let ticks = || -> Vec<f64> {
        let stat = std::fs::read_to_string("/proc/stat").unwrap();
        stat.split_whitespace().skip(1).take(7).map(|count| count.parse().unwrap()).collect()
    };
    for _ in 0..seconds {
        let before = ticks();
        tokio::time::sleep(Duration::from_secs(1)).await;
        let spent: Vec<_> = ticks().iter().zip(before).map(|(now, before)| now - before).collect();
        if spent[3] > idle * spent.iter().sum::<f64>() {
            return;
        }
    }
}
