//! What the demo keeps in its directory, and `demo.json`, which tells scripts that it is ready.

use std::{
    collections::BTreeMap,
    fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::sample::PEOPLE;
use crate::{
    access::secrets,
    sandbox::{
        ControlPlane, DEFAULT_KUBERNETES,
        files::{self, StateDir},
        free_port,
    },
};

const KEPT: &str = "state.json";
const READY: &str = "demo.json";

#[derive(Serialize, Deserialize)]
pub struct Kept {
    secret_key: String,
    passwords: BTreeMap<String, String>,
    pub tokens: BTreeMap<String, String>,
    pub kubernetes: Option<String>,
    gateway_port: Option<u16>,
    /// The sample data is whole, and from now on the user's to change.
    pub filled: bool,
}

pub struct State {
    dir: StateDir,
    path: PathBuf,
    pub kept: Kept,
}

impl State {
    pub async fn open(path: &Path) -> Result<Self> {
        let dir = StateDir::claim(path, "demo").await?;
        let fresh = || Kept {
            secret_key: secrets::generate(),
            passwords: PEOPLE
                .iter()
                .map(|(name, _)| (name.to_string(), secrets::generate()[..20].into()))
                .collect(),
            tokens: BTreeMap::new(),
            kubernetes: None,
            gateway_port: None,
            filled: false,
        };
        let kept = files::recall(&dir.join(KEPT))?.unwrap_or_else(fresh);
        let mut state = Self { dir, path: path.canonicalize()?, kept };
        state.withdraw();
        state.remember(|_| {}).map(|()| state)
    }

    pub fn dir(&self) -> &Path {
        &self.path
    }

    pub fn secret_key(&self) -> &str {
        &self.kept.secret_key
    }

    pub fn kubernetes(&self) -> &str {
        self.kept.kubernetes.as_deref().unwrap_or(DEFAULT_KUBERNETES)
    }

    /// The same at each start while it is free, so that kubeconfigs go on working.
    pub fn gateway_address(&mut self) -> Result<SocketAddr> {
        let at = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let kept = self.kept.gateway_port.filter(|port| TcpListener::bind(at(*port)).is_ok());
        let port = kept.map_or_else(free_port, Ok)?;
        self.remember(|kept| kept.gateway_port = Some(port))?;
        Ok(at(port))
    }

    pub fn password(&self, name: &str) -> &str {
        self.kept.passwords.get(name).map_or("", String::as_str)
    }

    pub fn kubeconfig(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.kubeconfig"))
    }

    pub fn remember(&mut self, change: impl FnOnce(&mut Kept)) -> Result<()> {
        change(&mut self.kept);
        files::remember(&self.dir.join(KEPT), &self.kept)
    }

    /// In the cluster too, the admin is an admin. The others have only what Leasehold grants them.
    pub fn write_kubeconfigs(&self, plane: &ControlPlane) -> Result<()> {
        PEOPLE.iter().try_for_each(|(name, _)| {
            let groups: &[&str] = if *name == "admin" { &["system:masters"] } else { &[] };
            files::write_private(&self.kubeconfig(name), &plane.kubeconfig_for(name, groups)?)
        })
    }

    pub fn announce(&self, url: &str, plane: &ControlPlane) -> Result<()> {
        let person = |name: &'static str| {
            let (password, token) = (self.password(name), self.kept.tokens.get(name));
            (
                name,
                json!({"password": password, "token": token, "kubeconfig": self.kubeconfig(name)}),
            )
        };
        let users: BTreeMap<_, _> = PEOPLE.iter().map(|(name, _)| person(name)).collect();
        let ready = json!({"url": url, "kubeconfig": plane.admin_kubeconfig(), "kubectl": plane.kubectl(), "users": users});
        files::remember(&self.dir.join(READY), &ready)
    }

    fn withdraw(&self) {
        let _ = fs::remove_file(self.dir.join(READY));
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.withdraw();
    }
}
