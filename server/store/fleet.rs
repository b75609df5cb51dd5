//! How each cluster stands, and the writes that concern a cluster as a whole.

use serde::Serialize;
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    Db, Scope,
    namespaces::{Namespace, select_namespace},
    sync,
};
use crate::domain::{
    DateTime, bundles::Era, clusters::Tally, quota::resources::Resources,
    values::names::ClusterName,
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Health {
    #[serde(skip)]
    pub cluster: ClusterName,
    #[serde(skip)]
    pub reachable: bool,
    #[serde(skip)]
    pub paused: bool,
    /// As of its last check.
    pub namespaces: i64,
    /// Those whose latest revision is not applied, or that cannot be mended.
    pub out_of_sync: i64,
    /// Those in which something keeps undoing Leasehold's repairs.
    pub contested: i64,
    pub guardrails_enforced: bool,
    /// When a replica last looked at the cluster.
    #[serde(skip)]
    pub checked_at: DateTime,
    #[serde(skip)]
    #[sqlx(json)]
    pub capacity: Resources,
    #[serde(skip)]
    #[sqlx(json)]
    pub tally: Tally,
}

/// As the index on them has it.
macro_rules! maybe_troubled {
    () => {
        "n.phase <> 'gone' and (n.applied_revision < n.revision or n.error is not null
            or n.paused_by is not null or n.phase = 'deleting' or n.contested_until is not null)"
    };
}

pub async fn health(db: &mut Db) -> Result<Vec<Health>> {
    let sql = concat!(
        "select c.name as cluster, c.unreachable is null as reachable,
            c.paused is not null as paused, c.checked_at, c.capacity, c.tally,
            c.guardrails->>'validation_problem' is null as guardrails_enforced,
            coalesce((c.tally->>'namespaces')::bigint, 0) as namespaces,
            count(*) filter (where n.applied_revision < n.revision or n.error is not null)
                as out_of_sync,
            count(*) filter (where n.contested_until > now()) as contested
        from clusters c left join namespaces n on n.cluster = c.name and ",
        maybe_troubled!(),
        " group by c.name"
    );
    query_as(sql).fetch_all(db).await
}

/// The first ten that are out of sync, contested or paused.
pub async fn troubled(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Namespace>> {
    let sql = concat!(
        select_namespace!("n.*", "and n.cluster = $1 and "),
        maybe_troubled!(),
        " and (n.contested_until > now() or n.applied_revision < n.revision
            or n.error is not null or n.paused_by is not null or n.phase = 'deleting')
        order by n.name limit 10"
    );
    query_as(sql).bind(cluster).fetch_all(db).await
}

/// The first of the caller's namespaces that are out of sync or paused. Refused ones come first.
pub(crate) async fn unready(db: &mut Db, scope: &Scope, limit: i64) -> Result<Vec<Namespace>> {
    let sql = concat!(
        select_namespace!("n.*", "and ($1 or n.tenant = any($2)) and "),
        maybe_troubled!(),
        " and (n.applied_revision < n.revision or n.error is not null
            or n.paused_by is not null or n.phase = 'deleting')
        order by n.error is null, n.cluster, n.name limit $3"
    );
    query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(limit).fetch_all(db).await
}

pub async fn set_tally(db: &mut Db, cluster: &ClusterName, tally: &Tally) -> Result<()> {
    let sql = "update clusters set tally = $2 where name = $1 and tally <> $2";
    query(sql).bind(cluster).bind(Json(tally)).execute(db).await.map(drop)
}

pub async fn set_capacity(db: &mut Db, cluster: &ClusterName, capacity: &Resources) -> Result<()> {
    let sql = "update clusters set capacity = $2 where name = $1 and capacity <> $2";
    query(sql).bind(cluster).bind(Json(capacity)).execute(db).await.map(drop)
}

/// None while it is paused.
pub async fn era(db: &mut Db, cluster: &ClusterName) -> Result<Option<Era>> {
    query_as("select id, epoch from clusters where name = $1 and paused is null")
        .bind(cluster)
        .fetch_optional(db)
        .await
}

/// The same, also while it is paused.
pub(crate) async fn current_era(db: &mut Db, cluster: &ClusterName) -> Result<Era> {
    query_as("select id, epoch from clusters where name = $1").bind(cluster).fetch_one(db).await
}

/// Of revisions, given as a record's id, a number and microseconds: the positions, from 1, of those
/// that are not stored.
pub async fn unknown_revisions(
    db: &mut Db,
    ids: &[Uuid],
    numbers: &[i32],
    made: &[i64],
) -> Result<Vec<i64>> {
    let sql = "select m.position from unnest($1::uuid[], $2::int[], $3::bigint[])
            with ordinality m (id, number, made, position)
        where not exists (select from revisions r
            where r.namespace_id = m.id and r.number = m.number
            and (extract(epoch from r.created_at) * 1000000)::bigint = m.made)";
    query_scalar(sql).bind(ids).bind(numbers).bind(made).fetch_all(db).await
}

/// Of Namespaces' UIDs: the names of those that this database still manages.
pub async fn managed_among(
    db: &mut Db,
    cluster: &ClusterName,
    uids: &[&str],
) -> Result<Vec<String>> {
    let sql = "select name from namespaces
        where cluster = $1 and phase <> 'gone' and applied_revision > 0 and life->'let_go' <> 'true'
        and uids->>('Namespace/' || name) in (select unnest($2::text[]))";
    query_scalar(sql).bind(cluster).bind(uids).fetch_all(db).await
}

/// The UID of each Namespace that was applied, with the id of its record.
pub(crate) async fn applied_uids(
    db: &mut Db,
    cluster: &ClusterName,
) -> Result<Vec<(String, Uuid)>> {
    let sql = "select uids->>('Namespace/' || name), id from namespaces
        where cluster = $1 and phase <> 'gone' and applied_revision > 0
        and uids ? ('Namespace/' || name)";
    query_as(sql).bind(cluster).fetch_all(db).await
}

pub async fn pause(db: &mut Db, cluster: &ClusterName, why: &str) -> Result<()> {
    query("update clusters set paused = $2 where name = $1")
        .bind(cluster)
        .bind(why)
        .execute(db)
        .await
        .map(drop)
}

/// Lets the database overrule what the cluster holds.
pub async fn resume(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    start_next_era(db, cluster).await?;
    forget_what_was_applied(db, cluster).await?;
    sync::wake(db, cluster).await
}

/// The epoch is the time, so that it is above any that a later database gave out.
async fn start_next_era(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    let sql = "update clusters
        set paused = null, epoch = greatest(epoch + 1, extract(epoch from now()) * 1000)
        where name = $1";
    query(sql).bind(cluster).execute(db).await?;
    Ok(())
}

/// A lost history may have written anything, so no revision counts as applied. Each namespace is
/// then written whole and gets its mark again, and one that is missing is not made again.
async fn forget_what_was_applied(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    let sql = "with reset as (
            update namespaces set applied_revision = 0, generation = generation + 1,
                drift_generation = generation + 1, retry_at = '-infinity'
            where cluster = $1 and phase <> 'gone' returning id)
        delete from backlogs where namespace_id in (select id from reset)";
    query(sql).bind(cluster).execute(db).await?;
    Ok(())
}

pub async fn remove(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    for sql in [
        "update seen_bindings set until = now() where cluster = $1 and until is null",
        "delete from clusters where name = $1",
    ] {
        query(sql).bind(cluster).execute(&mut *db).await?;
    }
    sync::wake(db, cluster).await
}
