//! Runs etcd, an API server and a controller manager whose data, keys and ports last between runs.

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use super::{
    Durability, Process,
    authority::{self, Authority},
    components::{CONTROLLERS_KUBECONFIG, Components, Record},
    files::{self, StateDir},
    install, ports,
    probe::Probe,
};
use crate::domain::crds::Version;

const RECORD: &str = "control-plane.json";
const OLDEST_MINOR: u32 = 18;

/// A Kubernetes control plane on loopback, stopped on drop. It has no nodes, so pods stay Pending.
#[derive(Debug)]
pub struct ControlPlane {
    // Fields drop in this order, so each part stops before the one it depends on.
    controller_manager: Option<Process>,
    api_server: Option<Process>,
    etcd: Option<Process>,
    dir: StateDir,
    components: Components,
    authority: Authority,
}

impl ControlPlane {
    /// Returns once the controllers work. `version` is written like `1.34`, `1.34.3` or `v1.18.8`.
    pub async fn start(dir: &Path, version: &str, durability: Durability) -> Result<ControlPlane> {
        Self::start_with(dir, version, durability, Vec::new()).await
    }

    /// `flags` go to the API server.
    pub async fn start_with(
        dir: &Path,
        version: &str,
        durability: Durability,
        flags: Vec<String>,
    ) -> Result<ControlPlane> {
        let release = release(version)?;
        let state = StateDir::claim(dir, "control-plane").await?;
        let record =
            files::recall(&state.join(RECORD))?.map_or_else(|| Record::new(release.minor), Ok)?;
        ensure!(
            record.minor == release.minor,
            "{} was made with Kubernetes 1.{}, not {release}: use that version, or another \
             directory",
            dir.display(),
            record.minor
        );
        let (server, client) =
            (format!("kubernetes-server={release}"), format!("kubernetes-client={release}"));
        let programs = install(&[&server, &client, "etcd>=3.4.16"])
            .await
            .with_context(|| format!("Kubernetes {release} is not available"))?;
        files::remember(&state.join(RECORD), &record)?;
        let mut plane = ControlPlane {
            controller_manager: None,
            api_server: None,
            etcd: None,
            authority: write_keys(&state.join("pki"))?,
            components: Components { programs, dir: state.join("."), record, flags },
            dir: state,
        };
        plane.write_kubeconfigs()?;
        plane.etcd = Some(plane.start_etcd(durability).await?);
        plane.resume_api_server().await?;
        Ok(plane)
    }

    /// The path of a kubeconfig in `system:masters`.
    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.dir.join("admin.kubeconfig")
    }

    /// The text of a kubeconfig for this user, private key included.
    pub fn kubeconfig_for(&self, user: &str, groups: &[&str]) -> Result<String> {
        ensure!(!user.is_empty(), "a kubeconfig needs a user name");
        let identity = self.authority.client(user, groups)?;
        Ok(format!(
            include_str!("kubeconfig.yaml"),
            server = self.components.api_server_url(),
            authority = BASE64_STANDARD.encode(self.authority.certificate()),
            user = serde_json::to_string(user)?,
            certificate = BASE64_STANDARD.encode(identity.certificate),
            key = BASE64_STANDARD.encode(identity.key),
        ))
    }

    pub fn kubectl(&self) -> PathBuf {
        self.components.programs.bin("kubectl")
    }

    /// None while it is stopped.
    pub fn api_server_process_id(&self) -> Option<u32> {
        self.api_server.as_ref().map(Process::id)
    }

    /// Cuts the cluster off at once. The controllers stop too, or they would come back only after a
    /// long back-off.
    pub fn stop_api_server(&mut self) {
        self.controller_manager = None;
        self.api_server = None;
    }

    /// For a test that runs controllers of its own.
    pub fn stop_controllers(&mut self) {
        self.controller_manager = None;
    }

    /// Brings a stopped API server back at the same address, and returns once the controllers work.
    pub async fn resume_api_server(&mut self) -> Result<()> {
        if self.api_server.is_some() {
            return Ok(());
        }
        ports::reclaim(
            self.components.record.api_server_port,
            "the API server",
            &self.dir.join(RECORD),
        )
        .await?;
        let probe = Probe::new(self.components.api_server_url(), &self.authority)?;
        let mut api_server =
            self.spawn_stateless("kube-apiserver", self.components.api_server())?;
        api_server.wait_until(|| probe.api_server_is_ready()).await?;
        probe.remove_canary().await?;
        let mut controllers =
            self.spawn_stateless("kube-controller-manager", self.components.controller_manager())?;
        controllers.wait_until(|| probe.controllers_work()).await?;
        self.api_server = Some(api_server);
        self.controller_manager = Some(controllers);
        Ok(())
    }

    async fn start_etcd(&self, durability: Durability) -> Result<Process> {
        let Record { etcd_port, etcd_peer_port, .. } = self.components.record;
        for port in [etcd_port, etcd_peer_port] {
            ports::reclaim(port, "etcd", &self.dir.join(RECORD)).await?;
        }
        let mut etcd =
            Process::spawn("etcd", self.components.etcd(durability), &self.dir.join("etcd.log"))?;
        etcd.wait_until(|| async {
            TcpStream::connect((Ipv4Addr::LOCALHOST, etcd_port)).await.is_ok()
        })
        .await?;
        Ok(etcd)
    }

    /// All state is in etcd, so killing the others loses nothing. On SIGTERM the API server can
    /// take a minute.
    fn spawn_stateless(&self, name: &str, command: Command) -> Result<Process> {
        Process::spawn_stopped_by(
            Signal::SIGKILL,
            name,
            command,
            &self.dir.join(&format!("{name}.log")),
        )
    }

    fn write_kubeconfigs(&self) -> Result<()> {
        files::write_private(
            &self.admin_kubeconfig(),
            &self.kubeconfig_for("sandbox-admin", &["system:masters"])?,
        )?;
        let controllers = self.kubeconfig_for("system:kube-controller-manager", &[])?;
        files::write_private(&self.dir.join(CONTROLLERS_KUBECONFIG), &controllers)
    }
}

/// Without a patch, it stands for the newest that is on offer when it is first installed.
fn release(text: &str) -> Result<Version> {
    let release = Version::of_any_age(text).ok();
    let release = release.with_context(|| {
        format!("{text:?} is not a Kubernetes version: write it as 1.34 or 1.34.3")
    })?;
    ensure!(
        release.minor >= OLDEST_MINOR,
        "Kubernetes {release} is too old: use 1.{OLDEST_MINOR} or later"
    );
    Ok(release)
}

/// Writes the files that the components' flags name, and returns the authority that the API server
/// trusts.
fn write_keys(pki: &Path) -> Result<Authority> {
    files::create_private_dir(pki)?;
    Authority::open(pki, "etcd-ca")?.write_server(pki, "etcd")?;
    let token_key = authority::kept_key(&pki.join("service-accounts.key"))?;
    files::write_private(&pki.join("service-accounts.pub"), &token_key.public_key_pem())?;
    let authority = Authority::open(pki, "ca")?;
    authority.write_server(pki, "api-server")?;
    Ok(authority)
}
