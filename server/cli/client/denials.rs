//! `leasehold denials`.

use std::{num::NonZeroUsize, process::ExitCode};

use anyhow::Result;
use serde_json::json;

use super::{
    output::{self, Columns},
    server::Server,
    wait::Patience,
};
use crate::{
    cli::offline::{self, Format},
    domain::manifest::items,
};

const COLUMNS: Columns = &[
    ("ID", "/id"),
    ("NAMESPACE", "/namespace"),
    ("WORKLOAD", "/workload"),
    ("KIND", "/kind"),
    ("COUNT", "/count"),
    ("REQUEST", "/request"),
    ("WHAT MENDS IT", "/remedy/text"),
];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<String>,
    /// Only on this cluster
    #[arg(long)]
    cluster: Option<String>,
    /// Only in this namespace
    #[arg(long, short)]
    namespace: Option<String>,
    /// Such as quota or rbac
    #[arg(long)]
    kind: Option<String>,
    /// open, muted or resolved
    #[arg(long, default_value = "open")]
    state: String,
    /// How many at most
    #[arg(long, default_value = "200")]
    limit: NonZeroUsize,
    /// Make the request that mends this denial
    #[arg(long, value_name = "ID", requires = "reason", required_if_eq("wait", "true"))]
    fix: Option<u64>,
    /// Why, for the approvers
    #[arg(long, short = 'm', requires = "fix")]
    reason: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

pub async fn run(server: &Server, options: Options, format: Format) -> Result<ExitCode> {
    let Options { tenant, cluster, namespace, kind, state, limit, fix, reason, patience } = options;
    if let Some(id) = fix {
        let request =
            server.post(&format!("/denials/{id}/request"), &json!({"reason": reason})).await?;
        return patience.finish(server, request, format).await;
    }
    let filters = [
        ("tenant", tenant),
        ("cluster", cluster),
        ("namespace", namespace),
        ("kind", kind),
        ("state", Some(state)),
    ];
    let found = server.list("/denials", &filters, limit.get()).await?;
    output::list(&found, COLUMNS, format)?;
    Ok(offline::status(items(&found["items"]).iter().all(|denial| denial["state"] != "open")))
}
