//! `leasehold kubeconfig`.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use reqwest::Method;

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
}

pub async fn run(
    server: &Server,
    Options { namespace, cluster }: Options,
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
    let kubeconfig = server.text(server.call(Method::GET, &format!("{owner}/kubeconfig"))).await?;
    print(&match format {
        Format::Text => kubeconfig,
        Format::Json => offline::json(&yaml::read(&kubeconfig).map_err(|why| anyhow!(why))?.pop())?,
    })?;
    Ok(ExitCode::SUCCESS)
}
