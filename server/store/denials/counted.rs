//! What has been counted, so that a relist or a redelivery counts nothing twice.

use sqlx::{Result, query, query_as, query_scalar};

use crate::{
    domain::{DateTime, values::names::ClusterName},
    store::Db,
};

/// How many audit events of a cluster are remembered, for at most a day.
const REMEMBERED: i64 = 1 << 20;

pub async fn event_count(db: &mut Db, cluster: &ClusterName, uid: &str) -> Result<i32> {
    let sql = "update counted_events set seen_at = now() where cluster = $1 and uid = $2
        returning count";
    let count = query_scalar(sql).bind(cluster).bind(uid).fetch_optional(db).await?;
    Ok(count.unwrap_or(0))
}

pub async fn set_event_count(
    db: &mut Db,
    cluster: &ClusterName,
    uid: &str,
    count: i32,
) -> Result<()> {
    let sql = "insert into counted_events (cluster, uid, count) values ($1, $2, $3)
        on conflict (cluster, uid) do update set count = $3";
    query(sql).bind(cluster).bind(uid).bind(count).execute(db).await.map(drop)
}

pub async fn forget_event(db: &mut Db, cluster: &ClusterName, uid: &str) -> Result<()> {
    let sql = "delete from counted_events where cluster = $1 and uid = $2";
    query(sql).bind(cluster).bind(uid).execute(db).await.map(drop)
}

/// The ids that were stored after `position`, by their own position.
pub async fn audit_since(
    db: &mut Db,
    cluster: &ClusterName,
    position: i64,
) -> Result<Vec<(i64, Vec<u8>)>> {
    let sql = "select position, ids from counted_audit where cluster = $1 and position > $2
        order by position";
    query_as(sql).bind(cluster).bind(position).fetch_all(db).await
}

pub async fn add_audit(
    db: &mut Db,
    cluster: &ClusterName,
    ids: &[u8],
    newest: DateTime,
) -> Result<i64> {
    let sql =
        "insert into counted_audit (cluster, ids, newest) values ($1, $2, $3) returning position";
    query_scalar(sql).bind(cluster).bind(ids).bind(newest).fetch_one(db).await
}

/// Forgets the oldest ids, and raises the floor past their events. Returns how many are left.
pub async fn trim_audit(db: &mut Db, cluster: &ClusterName) -> Result<i64> {
    let sql = "with sized as (
            select position, received_at, octet_length(ids) / 8 as size,
                sum(octet_length(ids) / 8) over (order by position desc) as behind
            from counted_audit where cluster = $1
        ), gone as (
            delete from counted_audit where cluster = $1 and position in (
                select position from sized
                where behind > $2 or received_at < now() - interval '24 hours')
            returning position, newest
        ), raised as (
            update audit_feeds
            set floor = greatest(floor, (select max(newest) + interval '1 microsecond' from gone))
            where cluster = $1 and exists (select from gone)
        )
        select coalesce(sum(size), 0)::bigint from sized
        where position not in (select position from gone)";
    query_scalar(sql).bind(cluster).bind(REMEMBERED).fetch_one(db).await
}
