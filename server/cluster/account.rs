//! Fetches the credential of Leasehold's ServiceAccount, with an admin's own kubeconfig on their own machine.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::{Client, kinds};
use crate::domain::{
    clusters::{Credential, Endpoint, account::TOKEN_SECRET},
    names::NamespaceName,
};

/// The controller manager fills in the token a moment after the Secret is made.
const TRIES: u32 = 100;
const PAUSE: Duration = Duration::from_millis(200);

pub async fn credential(file: Option<&Path>, context: Option<String>, home: &NamespaceName) -> Result<Credential> {
    let kubeconfig = file.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(unreadable)?;
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unreadable)?;
    let endpoint = endpoint(&config);
    let client = Client(config.try_into().context("cannot use your kubeconfig")?);
    for _ in 0..TRIES {
        let secret = client.get(kinds::SECRET, home, TOKEN_SECRET).await?.with_context(|| {
            format!("{home} has no Secret {TOKEN_SECRET}: run `leasehold cluster manifest | kubectl apply -f -` first")
        })?;
        if let Some(token) = secret["data"]["token"].as_str() {
            return Ok(Credential::with_token(endpoint, &String::from_utf8(BASE64_STANDARD.decode(token)?)?));
        }
        tokio::time::sleep(PAUSE).await;
    }
    bail!("the cluster has put no token into the Secret {home}/{TOKEN_SECRET}: is its controller manager running?")
}

/// The parser's own message would quote the file, and so perhaps a key.
fn unreadable(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::Parse(_) => anyhow!("your kubeconfig is not valid: `kubectl config view` says where"),
        other => anyhow!("cannot use your kubeconfig: {other}"),
    }
}

fn endpoint(config: &kube::Config) -> Endpoint {
    let pem = |der: &Vec<u8>| pem::encode(&pem::Pem::new("CERTIFICATE", der.as_slice()));
    let authority = config.root_cert.as_ref().map(|chain| chain.iter().map(pem).collect::<String>());
    Endpoint {
        server: config.cluster_url.to_string().trim_end_matches('/').into(),
        certificate_authority_data: authority.map(|text| BASE64_STANDARD.encode(text)),
        tls_server_name: config.tls_server_name.clone(),
        insecure_skip_tls_verify: config.accept_invalid_certs,
    }
}
