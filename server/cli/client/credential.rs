//! `leasehold credential`: the plugin by which a kubeconfig renews its way through the gateway.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Result;
use chrono::{SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{private_file, server::Server};
use crate::{
    cli::{offline::Format, print},
    domain::{DateTime, manifest::text, values::names::ClusterName},
};

/// A shell ends with its credential. This one is renewed half way, so a shell has six hours.
const LIFETIME: &str = "12h";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    cluster: ClusterName,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    token: String,
    renew_at: DateTime,
}

pub async fn run(server: &Server, Options { cluster }: Options, _: Format) -> Result<ExitCode> {
    // Another sign-in gets other credentials.
    let file = directory().map(|dir| dir.join(format!("{cluster}-{}.json", server.fingerprint())));
    let kept = file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
    let credential = match kept.filter(|kept: &Kept| kept.renew_at > Utc::now()) {
        Some(kept) => kept,
        None => {
            let fresh = fetch(server, &cluster).await?;
            // Where nothing can be written, each run of kubectl gets its own.
            let _kept = file.map(|file| private_file::write(&file, &fresh));
            fresh
        }
    };
    let status = json!({
        "token": credential.token,
        "expirationTimestamp": credential.renew_at.to_rfc3339_opts(SecondsFormat::Secs, true),
    });
    let version = "client.authentication.k8s.io/v1beta1";
    print(&format!(
        "{}\n",
        json!({"apiVersion": version, "kind": "ExecCredential", "status": status})
    ))?;
    Ok(ExitCode::SUCCESS)
}

async fn fetch(server: &Server, cluster: &ClusterName) -> Result<Kept> {
    let path = format!("/clusters/{cluster}/credentials");
    let issued = server.post(&path, &json!({"expires_in": LIFETIME})).await?;
    let expires_at: DateTime = text(&issued["expires_at"]).parse()?;
    let now = Utc::now();
    Ok(Kept { token: text(&issued["token"]).into(), renew_at: now + (expires_at - now) / 2 })
}

fn directory() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("leasehold/credentials"))
}

/// For a new sign-in, after which a credential that was revoked must not come back.
pub fn forget_all() {
    let _gone_or_never_there = directory().map(fs::remove_dir_all);
}
