//! Makes the demo's API server send its audit events to the demo.

use std::path::{Path, PathBuf};

use anyhow::Result;
use url::Url;

use crate::{
    access::secrets,
    app::{App, denials},
    domain::denials::setup,
    sandbox::files,
};

const CLUSTER: &str = "sandbox";

/// Made anew at each start, since the demo's address may have changed.
pub struct Audit {
    token: String,
    policy: PathBuf,
    kubeconfig: PathBuf,
}

impl Audit {
    pub fn prepare(dir: &Path, url: &Url) -> Result<Self> {
        let token = format!("{}{}", setup::TOKEN_PREFIX, secrets::generate());
        let (policy, kubeconfig) = (dir.join("audit-policy.yaml"), dir.join("audit.kubeconfig"));
        files::write_private(&policy, setup::POLICY)?;
        files::write_private(
            &kubeconfig,
            &setup::kubeconfig(url.join(&setup::route(CLUSTER))?.as_str(), &token),
        )?;
        Ok(Self { token, policy, kubeconfig })
    }

    pub fn flags(&self) -> Vec<String> {
        vec![
            format!("--audit-policy-file={}", self.policy.display()),
            format!("--audit-webhook-config-file={}", self.kubeconfig.display()),
            "--audit-webhook-batch-max-wait=1s".into(),
        ]
    }

    pub async fn admit(&self, app: &App) -> Result<()> {
        Ok(denials::adopt_token(app, &CLUSTER.parse().map_err(anyhow::Error::msg)?, &self.token)
            .await?)
    }
}
