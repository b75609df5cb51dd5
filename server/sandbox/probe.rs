//! Asks a control plane whether it works yet.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::{Certificate, Client, Identity, Response, StatusCode};
use serde_json::Value;

use super::authority::Authority;

/// Nothing uses this account, and the controller manager puts it back when it is missing.
const CANARY: &str = "/api/v1/namespaces/kube-node-lease/serviceaccounts/default";

/// A plain HTTP client, because kube's logs each refused connection as an error. It is made anew
/// for each start, so that no connection is tied to a runtime that has ended.
pub struct Probe {
    client: Client,
    url: String,
}

impl Probe {
    pub fn new(url: String, authority: &Authority) -> Result<Probe> {
        crate::install_crypto();
        let identity = authority.client("sandbox-probe", &["system:masters"])?;
        let client = Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(30))
            .tls_certs_only([Certificate::from_pem(authority.certificate().as_bytes())?])
            .identity(Identity::from_pem((identity.certificate + &identity.key).as_bytes())?)
            .build()?;
        Ok(Probe { client, url })
    }

    pub async fn api_server_is_ready(&self) -> bool {
        self.get("/readyz").await.is_some()
    }

    /// Without this, the work of an earlier run's controllers would pass for that of the new ones.
    pub async fn remove_canary(&self) -> Result<()> {
        let status = self.client.delete(format!("{}{CANARY}", self.url)).send().await?.status();
        ensure!(
            status.is_success() || status == StatusCode::NOT_FOUND,
            "deleting {CANARY} was answered with {status}"
        );
        Ok(())
    }

    pub async fn controllers_work(&self) -> bool {
        self.get(CANARY).await.is_some()
            && self.get("/api/v1/namespaces/default/serviceaccounts/default").await.is_some()
            && self.admin_is_aggregated().await.unwrap_or(false)
    }

    /// Rules flow from `view` through `edit` into `admin`, in several steps. One resource stands
    /// for each source.
    async fn admin_is_aggregated(&self) -> Option<bool> {
        let response = self.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin").await?;
        let role: Value = response.json().await.ok()?;
        let resources: Vec<_> = role["rules"]
            .as_array()?
            .iter()
            .filter_map(|rule| rule["resources"].as_array())
            .flatten()
            .collect();
        Some(
            ["resourcequotas", "secrets", "rolebindings"]
                .iter()
                .all(|name| resources.iter().any(|had| *had == name)),
        )
    }

    async fn get(&self, path: &str) -> Option<Response> {
        self.client.get(format!("{}{path}", self.url)).send().await.ok()?.error_for_status().ok()
    }
}
