//! `leasehold export`: every namespace's bundle, or today's set-up, as a tree of YAML.

use std::path::PathBuf;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::offline::{self, save};
use crate::{
    app::upkeep::{self, Exported},
    config::Database,
    domain::values::names::escaped,
};

#[derive(clap::Args)]
pub struct Options {
    /// A directory that is empty or new. It gets CLUSTER/NAMESPACE/KIND.NAME.yaml
    dir: PathBuf,
    /// Write the set-up instead, as files for `leasehold apply`. They hold no credentials
    #[arg(long)]
    declared: bool,
    #[command(flatten)]
    database: Database,
}

pub async fn run(Options { dir, declared, database }: Options) -> Result<()> {
    let shown = dir.display();
    offline::make_empty(&dir)?;
    let url = database.database_url.expose_secret();
    if declared {
        upkeep::export_declared(url, |path, yaml| save(&dir.join(format!("{path}.yaml")), &yaml))
            .await?;
        return super::print(&format!("The set-up is written to {shown}.\n"));
    }
    let write = |Exported { cluster, namespace, kind, name, yaml }: Exported| {
        let file = format!("{}.{}.yaml", kind.to_lowercase(), escaped(name));
        save(&dir.join(cluster).join(namespace).join(file), &yaml)
    };
    let count = upkeep::export(url, write).await?;
    super::print(&format!("Namespaces written to {shown}: {count}.\n"))
}
