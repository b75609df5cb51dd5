//! Connects through a kubeconfig of whoever runs this program, which may name files and run
//! plugins.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Client;
use crate::domain::clusters::Endpoint;

impl Client {
    pub async fn trusted(file: Option<&Path>, context: Option<String>) -> Result<(Self, Endpoint)> {
        let config = own_config(file, context).await?;
        let endpoint = endpoint(&config);
        // A plugin may take its time, and its error may quote what it printed.
        let client = tokio::task::spawn_blocking(|| Self::from_config(config)).await?;
        Ok((
            client.context(
                "cannot use your kubeconfig: its files or its plugin give no credential",
            )?,
            endpoint,
        ))
    }
}

pub(crate) async fn own_config(
    file: Option<&Path>,
    context: Option<String>,
) -> Result<kube::Config> {
    let kubeconfig =
        file.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(unreadable)?;
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unreadable)
}

/// The parser's own message would quote the file, and so perhaps a key.
fn unreadable(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::Parse(_) => {
            anyhow!("your kubeconfig is not valid: `kubectl config view` says where")
        }
        other => anyhow!("cannot use your kubeconfig: {other}"),
    }
}

fn endpoint(config: &kube::Config) -> Endpoint {
    let pem = |der: &Vec<u8>| pem::encode(&pem::Pem::new("CERTIFICATE", der.as_slice()));
    let authority =
        config.root_cert.as_ref().map(|chain| chain.iter().map(pem).collect::<String>());
    Endpoint {
        server: config.cluster_url.to_string().trim_end_matches('/').into(),
        certificate_authority_data: authority.map(|text| BASE64_STANDARD.encode(text)),
        tls_server_name: config.tls_server_name.clone(),
        insecure_skip_tls_verify: config.accept_invalid_certs,
    }
}
