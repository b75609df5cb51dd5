//! Advisory locks. They are taken by name, so that a tenant can be locked before it exists.

use sqlx::{Result, query, query_scalar};

use super::Db;
use crate::domain::values::names::{ClusterName, TenantName};

const ALL_TENANTS: i32 = 1;
const TENANT: i32 = 2;
const CLUSTER: i32 = 3;
const PROFILES: i32 = 4;
const DENIALS: i32 = 20;

/// Until the transaction ends, nobody else changes these tenants, their namespaces or their pending
/// requests.
pub async fn tenants(db: &mut Db, names: &[&TenantName]) -> Result<()> {
    let mut names = names.to_vec();
    names.sort();
    for name in names {
        let sql =
            "select pg_advisory_xact_lock_shared($1, 0), pg_advisory_xact_lock($2, hashtext($3))";
        query(sql).bind(ALL_TENANTS).bind(TENANT).bind(name).execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn all_tenants(db: &mut Db) -> Result<()> {
    exclusive(db, ALL_TENANTS).await
}

pub async fn profiles(db: &mut Db) -> Result<()> {
    exclusive(db, PROFILES).await
}

/// Until the transaction ends, nobody else counts denials on this cluster.
pub async fn denials(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    query("select pg_advisory_xact_lock($1, hashtext($2))")
        .bind(DENIALS)
        .bind(cluster)
        .execute(db)
        .await
        .map(drop)
}

async fn exclusive(db: &mut Db, class: i32) -> Result<()> {
    query("select pg_advisory_xact_lock($1, 0)").bind(class).execute(db).await.map(drop)
}

/// Held for as long as this connection lives. Postgres ends it when its holder falls silent.
pub async fn try_lead(db: &mut Db, cluster: &ClusterName) -> Result<bool> {
    query("set idle_session_timeout = '7s'").execute(&mut *db).await?;
    query_scalar("select pg_try_advisory_lock($1, hashtext($2))")
        .bind(CLUSTER)
        .bind(cluster)
        .fetch_one(db)
        .await
}

pub async fn beat(db: &mut Db) -> Result<()> {
    query("select 1").execute(db).await.map(drop)
}
