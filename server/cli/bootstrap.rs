//! `leasehold bootstrap`: the first admin.

use anyhow::Result;
use secrecy::ExposeSecret;

use crate::{app::users, config::Database, domain::values::names::UserName, error::Error};

#[derive(clap::Args)]
pub struct Options {
    /// The admin's name
    name: UserName,
    #[command(flatten)]
    database: Database,
}

pub async fn run(Options { name, database }: Options) -> Result<()> {
    let password = super::secret(&format!("Password for {name}"))?;
    let created = users::bootstrap(database.database_url.expose_secret(), name, password).await;
    let admin = created.map_err(|error: Error| anyhow::anyhow!(error.for_log()))?;
    super::print(&format!("Created the admin {}.\n", admin.name))
}
