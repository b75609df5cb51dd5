//! `leasehold reseal`: the step of a key rotation that lets the old key go.

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};

use crate::{app::upkeep, config::Database};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    database: Database,
    /// The new key, a comma, and the old one
    #[arg(long, env = "LEASEHOLD_SECRET_KEY", hide_env_values = true, value_name = "KEYS")]
    secret_key: SecretString,
}

pub async fn run(Options { database, secret_key }: Options) -> Result<()> {
    let count =
        upkeep::reseal(database.database_url.expose_secret(), &secret_key.expose_secret().parse()?)
            .await?;
    super::print(&format!(
        "Values encrypted with the first key: {count}. The other keys are no longer needed.\n"
    ))
}
