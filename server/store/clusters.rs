//! Registered clusters.

use sqlx::{Result, query, query_as, query_scalar, types::Json};

use super::{Db, Page, Paging};
use crate::domain::{
    clusters::{Capabilities, Cluster},
    values::names::ClusterName,
};

pub async fn get(db: &mut Db, name: &ClusterName) -> Result<Option<Cluster>> {
    let sql = "select name, id, endpoint, capabilities, unreachable, checked_at, paused,
            settings || jsonb_build_object('user_names', (
                select coalesce(jsonb_object_agg(own.user_name, own.name), '{}')
                from cluster_names own where own.cluster = $1)) as settings
        from clusters where name = $1";
    query_as(sql).bind(name).fetch_optional(db).await
}

/// Without people's names.
pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<Cluster>> {
    let sql = "select name, id, settings, endpoint, capabilities, unreachable, checked_at, paused
        from clusters where name > $1 order by name limit $2";
    let clusters =
        query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(clusters, |cluster: &Cluster| cluster.name.to_string()))
}

pub async fn sealed_credential(db: &mut Db, name: &ClusterName) -> Result<Option<Vec<u8>>> {
    let sql = "select credential from clusters where name = $1";
    query_scalar(sql).bind(name).fetch_optional(db).await
}

pub async fn sealed_credentials(db: &mut Db) -> Result<Vec<(ClusterName, Vec<u8>)>> {
    query_as("select name, credential from clusters").fetch_all(db).await
}

/// Returns false when the name is taken.
pub async fn insert(db: &mut Db, cluster: &Cluster, sealed: &[u8]) -> Result<bool> {
    let sql = "insert into clusters (name, settings, endpoint, capabilities, credential, id)
        values ($1, $2, $3, $4, $5, $6) on conflict do nothing";
    let inserted = query(sql)
        .bind(&cluster.name)
        .bind(Json(&cluster.settings))
        .bind(Json(&cluster.endpoint))
        .bind(Json(&cluster.capabilities))
        .bind(sealed)
        .bind(&cluster.id)
        .execute(db)
        .await?;
    Ok(inserted.rows_affected() == 1)
}

pub async fn update(db: &mut Db, cluster: &Cluster, sealed: Option<&[u8]>) -> Result<()> {
    // Another credential may be another user, whose name the guardrails must learn.
    let sql = "update clusters
        set settings = $2, endpoint = $3, credential = coalesce($4::bytea, credential),
            guardrails = case when $4 is null then guardrails else guardrails - 'account' end
        where name = $1";
    query(sql)
        .bind(&cluster.name)
        .bind(Json(&cluster.settings))
        .bind(Json(&cluster.endpoint))
        .bind(sealed)
        .execute(db)
        .await
        .map(drop)
}

pub(crate) async fn set_uid(db: &mut Db, name: &ClusterName, uid: &str) -> Result<()> {
    let sql = "update clusters set uid = nullif($2, '') where name = $1";
    query(sql).bind(name).bind(uid).execute(db).await.map(drop)
}

/// The other names under which a cluster is registered. A record without a UID is known by its
/// address.
pub(crate) async fn twins(db: &mut Db, name: &ClusterName) -> Result<Vec<ClusterName>> {
    let sql = "select other.name from clusters own, clusters other
        where own.name = $1 and other.name <> $1
            and coalesce(other.uid = own.uid, other.endpoint->'server' = own.endpoint->'server')
        order by other.name";
    query_scalar(sql).bind(name).fetch_all(db).await
}

pub async fn record_check(
    db: &mut Db,
    name: &ClusterName,
    outcome: Result<&Capabilities, &str>,
) -> Result<()> {
    let sql = "update clusters
        set capabilities = coalesce($2, capabilities), unreachable = $3, checked_at = now()
        where name = $1";
    let capabilities = outcome.ok().map(Json);
    let unreachable = outcome.err();
    query(sql).bind(name).bind(capabilities).bind(unreachable).execute(db).await.map(drop)
}
