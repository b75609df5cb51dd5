//! Fetches the credential of Leasehold's ServiceAccount, with an admin's own kubeconfig on their
//! own machine.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Client, kinds};
use crate::domain::{
    clusters::{Credential, account::TOKEN_SECRET},
    values::names::NamespaceName,
};

/// The controller manager fills in the token a moment after the Secret is made.
const TRIES: u32 = 100;
const PAUSE: Duration = Duration::from_millis(200);

pub async fn credential(
    file: Option<&Path>,
    context: Option<String>,
    home: &NamespaceName,
) -> Result<Credential> {
    let (client, endpoint) = Client::trusted(file, context).await?;
    for _ in 0..TRIES {
        let secret = client.get(kinds::SECRET, home, TOKEN_SECRET).await?.with_context(|| {
            format!(
                "{home} has no Secret {TOKEN_SECRET}: run `leasehold cluster manifest | kubectl \
                 apply -f -` first"
            )
        })?;
        if let Some(token) = token_in(&secret) {
            return Ok(Credential::with_token(endpoint, &token));
        }
        tokio::time::sleep(PAUSE).await;
    }
    bail!(
        "the cluster has put no token into the Secret {home}/{TOKEN_SECRET}: is its controller \
         manager running?"
    )
}

pub(super) fn token_in(secret: &serde_json::Value) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(secret["data"]["token"].as_str()?).ok()?;
    String::from_utf8(bytes).ok()
}
