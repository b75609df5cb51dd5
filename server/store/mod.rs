//! SQL only, a file for each subject. Every function borrows a connection, so the caller decides
//! the transaction.

pub mod access_review;
pub mod audit;
pub mod authorities;
pub mod channels;
pub mod charges;
pub mod clusters;
pub mod credentials;
pub mod deliveries;
pub mod denials;
pub mod drift;
pub(crate) mod effects;
pub mod fleet;
pub mod guardrails;
pub mod idempotency;
pub mod identities;
pub mod installations;
pub mod locks;
pub mod namespaces;
pub mod notices;
pub mod operators;
mod paging;
pub mod profiles;
pub mod requests;
pub mod revisions;
pub(crate) mod scope;
pub mod sealed;
pub mod seen;
pub mod sending;
pub mod settings;
pub(crate) mod stale_requests;
pub mod sync;
pub mod tenants;
pub mod timeline;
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

const FRESH: Duration = Duration::from_millis(200);

/// Connects, and brings the schema up to date.
pub async fn open(url: &str) -> anyhow::Result<PgPool> {
    let options: PgConnectOptions = url.parse().context("the database URL cannot be read")?;
    // A pool would retry until its time-out, and then hide the reason.
    let mut db = Db::connect_with(&options).await.context("cannot connect to Postgres")?;
    match sqlx::migrate!().run(&mut db).await {
        Err(MigrateError::VersionMissing(version)) => {
            anyhow::bail!(
                "a newer Leasehold has migrated this database (to {version}): run that one, or restore a backup"
            )
        }
        other => other.context("cannot migrate the database")?,
    }
    let pool = PgPoolOptions::new().max_connections(12).acquire_timeout(Duration::from_secs(20));
    // Each connection is checked as it is returned. Checking it again at once would double the
    // round trips of a read.
    let pool = pool.test_before_acquire(false).before_acquire(|db, about| {
        Box::pin(async move { Ok(about.idle_for < FRESH || db.ping().await.is_ok()) })
    });
    // A replica that hangs must not keep a tenant locked.
    let pool = pool.after_connect(|db, _| {
        Box::pin(async move {
            sqlx::Executor::execute(db, "set idle_in_transaction_session_timeout = '30s'")
                .await
                .map(drop)
        })
    });
    Ok(pool.connect_lazy_with(options))
}

/// The words of a search. All must be found, in any case.
fn words(search: &Option<String>) -> Vec<&str> {
    search.iter().flat_map(|text| text.split_whitespace()).take(12).collect()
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
