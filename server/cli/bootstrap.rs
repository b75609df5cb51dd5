//! `leasehold bootstrap`: the first admin.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::{Context, Result};
use secrecy::ExposeSecret;

use crate::{app::users, config::Database, domain::names::UserName, error::Error};

/// Above the longest password, which is then refused with its own message.
const MOST_BYTES: u64 = 8192;

#[derive(clap::Args)]
pub struct Options {
    /// The admin's name
    name: UserName,
    #[command(flatten)]
    database: Database,
}

pub async fn run(Options { name, database }: Options) -> Result<()> {
    let input = std::io::stdin().lock();
    if input.is_terminal() {
        eprint!("Password for {name} (it shows as you type): ");
    }
    let line = input.take(MOST_BYTES).lines().next().transpose().context("cannot read the password")?;
    let password = line.unwrap_or_default().trim_start_matches('\u{feff}').into();
    let created = users::bootstrap(database.database_url.expose_secret(), name, password).await;
    let admin = created.map_err(|error: Error| anyhow::anyhow!(error.for_log()))?;
    super::print(&format!("Created the admin {}.\n", admin.name))
}
