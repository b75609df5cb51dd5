//! Advisory locks. They are taken by name, so that a tenant can be locked before it exists.

use sqlx::{Result, query, query_scalar};

use super::{Db, replicas};
use crate::domain::values::names::{ClusterName, TenantName};

/// The first half of a lock's key. Replicas of different releases run side by side during an
/// upgrade, so a number keeps its meaning.
#[derive(Clone, Copy, sqlx::Type)]
#[repr(i32)]
pub(super) enum Class {
    AllTenants = 1,
    Tenant = 2,
    Cluster = 3,
    Profiles = 4,
    Edits = 5,
    Denials = 20,
    Suggestions = 21,
    /// Held by the connection that carries a session's heartbeat.
    Session = 30,
    /// Held by every connection of a session.
    Member = 31,
    /// Held by every replica that offers to lead clusters.
    Leaders = 32,
}

/// Until the transaction ends, nobody else changes these tenants, their namespaces or their pending
/// requests.
pub async fn tenants(db: &mut Db, names: &[&TenantName]) -> Result<()> {
    let mut names = names.to_vec();
    names.sort();
    for name in names {
        let sql =
            "select pg_advisory_xact_lock_shared($1, 0), pg_advisory_xact_lock($2, hashtext($3))";
        query(sql).bind(Class::AllTenants).bind(Class::Tenant).bind(name).execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn all_tenants(db: &mut Db) -> Result<()> {
    exclusive(db, Class::AllTenants).await
}

pub async fn profiles(db: &mut Db) -> Result<()> {
    exclusive(db, Class::Profiles).await
}

/// For a change to what has no lock of its own, such as a workflow or the settings. Tenants and
/// profiles are locked before this.
pub(crate) async fn edits(db: &mut Db) -> Result<()> {
    exclusive(db, Class::Edits).await
}

/// Until the transaction ends, nobody else counts denials on this cluster.
pub async fn denials(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    on_cluster(db, Class::Denials, cluster).await
}

pub(super) async fn suggestions(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    on_cluster(db, Class::Suggestions, cluster).await
}

async fn on_cluster(db: &mut Db, class: Class, cluster: &ClusterName) -> Result<()> {
    query("select pg_advisory_xact_lock($1, hashtext($2))")
        .bind(class)
        .bind(cluster)
        .execute(db)
        .await
        .map(drop)
}

async fn exclusive(db: &mut Db, class: Class) -> Result<()> {
    query("select pg_advisory_xact_lock($1, 0)").bind(class).execute(db).await.map(drop)
}

/// Held for as long as this connection lives. Postgres ends it when its holder falls silent.
pub async fn try_lead(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    replicas::expect_heartbeat(db).await?;
    query_scalar("select pg_try_advisory_lock($1, hashtext($2))")
        .bind(Class::Cluster)
        .bind(cluster)
        .fetch_one(db)
        .await
}

pub async fn beat(db: &mut Db) -> Result<()> {
    query("select 1").execute(db).await.map(drop)
}
