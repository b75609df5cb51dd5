//! Each cluster's feed of audit events: its token, and when it was last heard from.

use sqlx::{Result, query, query_as, query_scalar};

use crate::{
    domain::{DateTime, values::names::ClusterName},
    store::Db,
};

/// When the token was made, and when events last came.
pub async fn times(
    db: &mut Db,
    cluster: &ClusterName,
) -> Result<(Option<DateTime>, Option<DateTime>)> {
    let sql = "select token_created_at, received_at from audit_feeds where cluster = $1";
    let times = query_as(sql).bind(cluster).fetch_optional(db).await?;
    Ok(times.unwrap_or_default())
}

/// None revokes it.
pub async fn set_token(db: &mut Db, cluster: &ClusterName, hash: Option<&[u8]>) -> Result<()> {
    let sql = "insert into audit_feeds (cluster, token_hash, token_created_at)
        values ($1, $2, case when $2::bytea is not null then now() end)
        on conflict (cluster) do update
        set token_hash = $2, token_created_at = excluded.token_created_at";
    query(sql).bind(cluster).bind(hash).execute(db).await.map(drop)
}

pub async fn has_token(db: &mut Db, cluster: &ClusterName, hash: &[u8]) -> Result<bool> {
    let sql = "select exists (select from audit_feeds where cluster = $1 and token_hash = $2)";
    query_scalar(sql).bind(cluster).bind(hash).fetch_one(db).await
}

/// Notes that events have come. Returns the time before which none is counted any more.
pub async fn heard(db: &mut Db, cluster: &ClusterName) -> Result<DateTime> {
    let sql = "insert into audit_feeds (cluster, received_at) values ($1, now())
        on conflict (cluster) do update set received_at = now() returning floor";
    query_scalar(sql).bind(cluster).fetch_one(db).await
}

/// The time before which no event is counted any more.
pub(crate) async fn floor(db: &mut Db, cluster: &ClusterName) -> Result<DateTime> {
    let sql = "select floor from audit_feeds where cluster = $1";
    let floor = query_scalar(sql).bind(cluster).fetch_optional(db).await?;
    Ok(floor.unwrap_or(DateTime::UNIX_EPOCH))
}
