//! `leasehold kubeconfig`.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use reqwest::Method;
use serde_json::{Value, json};

use super::{lookup::locate, server::Server};
use crate::{
    cli::{
        offline::{self, Format},
        print,
    },
    domain::{formats::yaml, manifest::text},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Only this one [default: every namespace in which you hold a role]
    namespace: Option<String>,
    /// Its cluster, if several have it
    #[arg(long, requires = "namespace")]
    cluster: Option<String>,
    /// With a short-lived token that can deploy to this preview, which you made
    #[arg(long, requires = "namespace")]
    deploy: bool,
    /// How long that token lasts, from 10m to 1d [default: 1h]
    #[arg(long, requires = "deploy", value_name = "DURATION")]
    expires_in: Option<String>,
}

pub async fn run(
    server: &Server,
    Options { namespace, cluster, deploy, expires_in }: Options,
    format: Format,
) -> Result<ExitCode> {
    let owner = match namespace {
        Some(name) => {
            format!(
                "/clusters/{}/namespaces/{name}",
                text(&locate(server, &name, cluster).await?["cluster"])
            )
        }
        None => "/me".into(),
    };
    let kubeconfig = if deploy {
        let issued =
            server.post(&format!("{owner}/tokens"), &json!({"expires_in": expires_in})).await?;
        text(&issued["kubeconfig"]).to_owned()
    } else {
        let given = server.text(server.call(Method::GET, &format!("{owner}/kubeconfig"))).await?;
        with_this_program(server, &given)?
    };
    print(&match format {
        Format::Text => kubeconfig,
        Format::Json => offline::json(&yaml::read(&kubeconfig).map_err(|why| anyhow!(why))?.pop())?,
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The plugin must be this program, and must ask the address that it is signed in to.
fn with_this_program(server: &Server, kubeconfig: &str) -> Result<String> {
    let mut document =
        yaml::read(kubeconfig).map_err(|why| anyhow!(why))?.pop().unwrap_or_default();
    // A name that was found on the PATH stays right through upgrades.
    let called = std::env::args().next().filter(|called| !called.contains('/'));
    let program = called.map_or_else(std::env::current_exe, |name| Ok(name.into()))?;
    let users = document.get_mut("users").and_then(Value::as_array_mut).into_iter().flatten();
    for plugin in users.filter_map(|user| user.pointer_mut("/user/exec")) {
        if plugin["command"] == "leasehold" {
            plugin["command"] = json!(program);
            let url = format!("--url={}", server.url.origin().ascii_serialization());
            plugin["args"] = json!(["credential", plugin["args"][1], url]);
        }
    }
    Ok(yaml::write(&document))
}
