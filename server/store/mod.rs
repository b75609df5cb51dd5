//! SQL only, a file for each subject. Every function borrows a connection, so the caller decides
//! the transaction.

pub mod access_review;
pub(crate) mod agenda;
pub mod audit;
pub mod authorities;
pub(crate) mod calls;
pub mod channels;
pub mod charges;
pub(crate) mod cluster_names;
pub mod clusters;
pub(crate) mod connections;
pub mod credentials;
pub mod deliveries;
pub mod denials;
pub mod drift;
pub(crate) mod effects;
pub mod fleet;
pub(crate) mod gateway;
pub mod guardrails;
pub mod idempotency;
pub mod identities;
pub mod installations;
pub mod locks;
pub mod namespaces;
pub(crate) mod news;
pub mod notices;
pub mod operators;
mod paging;
pub mod profiles;
pub(crate) mod provided;
pub(crate) mod references;
pub(crate) mod replicas;
pub mod requests;
pub mod revisions;
pub(crate) mod saves;
pub(crate) mod scope;
pub mod sealed;
mod search;
pub mod seen;
pub mod sending;
pub(crate) mod sets;
pub mod settings;
pub(crate) mod shipped;
pub(crate) mod stale_requests;
pub(crate) mod suggestions;
pub mod sync;
pub mod tenants;
pub mod timeline;
pub(crate) mod usage;
pub mod users;
pub mod workflows;

use std::time::Duration;

use anyhow::Context;
pub use paging::{Page, Paging};
use scope::Scope;
use sqlx::{
    Connection, PgPool,
    migrate::MigrateError,
    postgres::{PgConnectOptions, PgPoolOptions},
};

pub type Db = sqlx::PgConnection;

const CONNECT: Duration = Duration::from_secs(15);

/// Connects, and brings the schema up to date. For a command that ends: a server's connections come
/// from `connections`.
pub async fn open(url: &str) -> anyhow::Result<PgPool> {
    let pool = PgPoolOptions::new().acquire_timeout(CONNECT);
    Ok(pool.connect_lazy_with(migrate(url).await?))
}

/// Brings the schema up to date, and returns how to connect.
pub(crate) async fn migrate(url: &str) -> anyhow::Result<PgConnectOptions> {
    let options: PgConnectOptions = url.parse().context("the database URL cannot be read")?;
    // PgBouncer refuses this parameter, and since Postgres 12 floats are exact without it.
    let options = options.extra_float_digits(None);
    // A pool would retry until its time-out, and then hide the reason.
    let connected = tokio::time::timeout(CONNECT, Db::connect_with(&options)).await;
    let connected = connected.context("cannot connect to Postgres: it does not answer")?;
    let mut db = connected.context("cannot connect to Postgres")?;
    match sqlx::migrate!().run(&mut db).await {
        Err(MigrateError::VersionMissing(version)) => anyhow::bail!(
            "a newer Leasehold has migrated this database (to {version}): run that one, or restore \
             a backup"
        ),
        other => other.context("cannot migrate the database")?,
    }
    Ok(options)
}

pub async fn ping(db: &mut Db) -> sqlx::Result<()> {
    db.ping().await
}

/// Deletes what has run out and is kept for no one.
pub async fn tidy(db: &mut Db) -> sqlx::Result<()> {
    let statements = "
        delete from sessions where expires_at < now();
        delete from tokens where expires_at < now() - interval '30 days';
        delete from sign_in_failures where until < now();
        delete from idempotency_keys where created_at < now() - interval '24 hours';
        delete from notices n where at < now() - interval '30 days'
            and not exists (select from deliveries where notice_id = n.id and tried_at > now() - interval '1 day')";
    sqlx::Executor::execute(db, statements).await.map(drop)
}
