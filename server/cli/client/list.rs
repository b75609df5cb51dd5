//! `leasehold list`.

use std::{num::NonZeroUsize, process::ExitCode};

use anyhow::{Result, bail};

use super::{
    output::{self, Columns},
    server::Server,
};
use crate::cli::offline::Format;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Subject {
    Requests,
    /// The requests that wait for your word
    Inbox,
    Namespaces,
    Tenants,
    Clusters,
    Profiles,
    Guardrails,
    Operators,
    Workflows,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[arg(value_enum, default_value = "requests")]
    what: Subject,
    /// Of requests and namespaces
    #[arg(long)]
    tenant: Option<String>,
    /// Of requests and namespaces
    #[arg(long)]
    cluster: Option<String>,
    /// Of requests
    #[arg(long, short)]
    namespace: Option<String>,
    /// Of requests: pending, approved, applied, failed, rejected, withdrawn or expired
    #[arg(long)]
    state: Option<String>,
    /// Words to find in requests, namespaces or tenants
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// How many at most
    #[arg(long, default_value = "200")]
    limit: NonZeroUsize,
}

impl Subject {
    /// Its columns, and the filters that it takes.
    fn table(self) -> (Columns, &'static [&'static str]) {
        match self {
            Self::Requests | Self::Inbox => (
                &[
                    ("ID", "/id"),
                    ("STATE", "/state"),
                    ("TENANT", "/tenant"),
                    ("AUTHOR", "/author"),
                    ("REQUEST", "/summary"),
                ],
                &["tenant", "cluster", "namespace", "state", "search"],
            ),
            Self::Namespaces => (
                &[
                    ("CLUSTER", "/cluster"),
                    ("NAME", "/name"),
                    ("TENANT", "/tenant"),
                    ("PROFILE", "/profile"),
                    ("STATE", "/state"),
                ],
                &["tenant", "cluster", "search"],
            ),
            Self::Tenants => (
                &[
                    ("NAME", "/name"),
                    ("OWNERS", "/owners"),
                    ("NAMESPACES", "/charged/namespaces"),
                    ("BUDGET", "/budget"),
                ],
                &["search"],
            ),
            Self::Clusters => (
                &[
                    ("NAME", "/name"),
                    ("VERSION", "/capabilities/version"),
                    ("LABELS", "/labels"),
                    ("PROBLEM", "/unreachable"),
                ],
                &[],
            ),
            Self::Profiles => {
                (&[("NAME", "/name"), ("REVISION", "/revision"), ("QUOTA", "/spec/quota")], &[])
            }
            Self::Guardrails => (
                &[("NAME", "/name"), ("REVISION", "/revision"), ("DESCRIPTION", "/description")],
                &[],
            ),
            Self::Operators => (
                &[("NAME", "/name"), ("VERSION", "/version"), ("UPLOADED BY", "/uploaded_by")],
                &[],
            ),
            Self::Workflows => (
                &[
                    ("NAME", "/name"),
                    ("PRIORITY", "/priority"),
                    ("KINDS", "/match/kinds"),
                    ("WHEN", "/when"),
                ],
                &[],
            ),
        }
    }
}

pub async fn run(server: &Server, options: Options, format: Format) -> Result<ExitCode> {
    let Options { what, tenant, cluster, namespace, state, search, limit } = options;
    let (columns, takes) = what.table();
    let given = [
        ("tenant", tenant),
        ("cluster", cluster),
        ("namespace", namespace),
        ("state", state),
        ("search", search),
    ];
    if let Some((flag, _)) =
        given.iter().find(|(flag, value)| value.is_some() && !takes.contains(flag))
    {
        bail!("--{flag} does not filter {what}");
    }
    let mut filters =
        Vec::from(given.map(|(flag, value)| (if flag == "search" { "q" } else { flag }, value)));
    filters.push(("waiting", (what == Subject::Inbox).then(|| "me".into())));
    let path = format!("/{}", if what == Subject::Inbox { Subject::Requests } else { what });
    output::list(&server.list(&path, &filters, limit.get()).await?, columns, format)
        .map(|()| ExitCode::SUCCESS)
}
