//! `leasehold export`: every namespace's bundle as a tree of YAML.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;

use crate::{
    app::upkeep::{self, Exported},
    config::Database,
    domain::values::names::escaped,
};

#[derive(clap::Args)]
pub struct Options {
    /// A directory that is empty or new. It gets CLUSTER/NAMESPACE/KIND.NAME.yaml
    dir: PathBuf,
    #[command(flatten)]
    database: Database,
}

pub async fn run(Options { dir, database }: Options) -> Result<()> {
    let shown = dir.display();
    fs::create_dir_all(&dir).with_context(|| format!("cannot make {shown}"))?;
    ensure!(
        fs::read_dir(&dir)?.next().is_none(),
        "{shown} is not empty: files that are left there would look current"
    );
    let write = |Exported { cluster, namespace, kind, name, yaml }: Exported| {
        let folder = dir.join(cluster).join(namespace);
        let file = folder.join(format!("{}.{}.yaml", kind.to_lowercase(), escaped(name)));
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, yaml));
        written.with_context(|| format!("cannot write {}", file.display()))
    };
    let count = upkeep::export(database.database_url.expose_secret(), write).await?;
    super::print(&format!("Namespaces written to {shown}: {count}.\n"))
}
