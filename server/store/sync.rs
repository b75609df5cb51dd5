//! The reconciler's queue, which is the namespaces table itself.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use uuid::Uuid;

use super::{
    Db,
    namespaces::{Namespace, select_namespace},
    seen::Place,
};
use crate::domain::{
    bundles::Backlog,
    values::names::{ClusterName, UserName},
};

/// Carries the name of a cluster that has work.
pub const CHANNEL: &str = "leasehold_work";

pub async fn wake(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    query("select pg_notify($1, $2)").bind(CHANNEL).bind(cluster).execute(db).await.map(drop)
}

pub async fn work(
    db: &mut Db,
    cluster: &ClusterName,
    busy: &[Uuid],
    limit: usize,
) -> Result<Vec<Namespace>> {
    let sql = select_namespace!(
        "n.*",
        "and n.cluster = $1 and n.synced_generation < n.generation and n.retry_at <= now()
        and n.id <> all($2) order by n.retry_at limit $3"
    );
    query_as(sql).bind(cluster).bind(busy).bind(limit as i64).fetch_all(db).await
}

/// The namespaces that are due and have access to take away. `passes` are those under way, each
/// with its revision: one that is from before the revocation is returned too.
pub(crate) async fn revocations(
    db: &mut Db,
    cluster: &ClusterName,
    passes: &[(Uuid, i32)],
    limit: usize,
) -> Result<Vec<Namespace>> {
    let sql = select_namespace!(
        "n.*",
        "and n.cluster = $1 and n.synced_generation < n.generation and n.retry_at <= now()
        and n.revoking_revision > n.applied_revision
        and not exists (select from unnest($2::uuid[], $3::int[]) pass (id, revision)
            where pass.id = n.id and pass.revision >= n.revoking_revision)
        order by n.retry_at, n.revised_at limit $4"
    );
    let (ids, revisions): (Vec<_>, Vec<_>) = passes.iter().copied().unzip();
    query_as(sql).bind(cluster).bind(ids).bind(revisions).bind(limit as i64).fetch_all(db).await
}

/// `namespace` is the record as it was when the work began. What came in meanwhile stays to be
/// done.
pub async fn succeeded(
    db: &mut Db,
    namespace: &Namespace,
    uids: &BTreeMap<String, String>,
) -> Result<()> {
    let sql = "with settled as (delete from backlogs where namespace_id = $1)
        update namespaces set synced_generation = $2, applied_revision = $3, uids = $4,
            synced_at = now(), held = case when revision = $3 then claim else held end,
            attempts = 0, error = null, refused = false, revocation_blocked = false
        where id = $1 and synced_generation < $2";
    query(sql)
        .bind(namespace.id)
        .bind(namespace.generation)
        .bind(namespace.revision)
        .bind(Json(uids))
        .execute(db)
        .await?;
    Ok(())
}

pub struct Setback<'a> {
    pub uids: &'a BTreeMap<String, String>,
    pub error: &'a str,
    pub refused: bool,
    pub retry_in: Duration,
}

pub async fn failed(db: &mut Db, namespace: &Namespace, setback: Setback<'_>) -> Result<()> {
    // A revision that came in meanwhile may be the cure, or a revocation, so it does not wait.
    let sql = "update namespaces set uids = $4, error = $5, refused = $6, attempts = attempts + 1,
            retry_at = case when revision = $3 then now() + make_interval(secs => $7)
                else retry_at end
        where id = $1 and synced_generation < $2";
    query(sql)
        .bind(namespace.id)
        .bind(namespace.generation)
        .bind(namespace.revision)
        .bind(Json(setback.uids))
        .bind(setback.error)
        .bind(setback.refused)
        .bind(setback.retry_in.as_secs_f64())
        .execute(db)
        .await?;
    Ok(())
}

/// Notes whether Leasehold's webhook blocks a revocation there. Returns whether that is news.
pub(crate) async fn set_blocked(db: &mut Db, namespace: &Namespace, blocked: bool) -> Result<bool> {
    let sql =
        "update namespaces set revocation_blocked = $2 where id = $1 and revocation_blocked <> $2";
    let updated = query(sql).bind(namespace.id).bind(blocked).execute(db).await?;
    Ok(updated.rows_affected() > 0)
}

/// What earlier tries have summed up, if they started from the same applied revision.
pub(crate) async fn backlog(db: &mut Db, namespace: &Namespace) -> Result<Option<Backlog>> {
    let sql = "select backlog from backlogs where namespace_id = $1";
    let stored: Option<Json<Backlog>> =
        query_scalar(sql).bind(namespace.id).fetch_optional(db).await?;
    let Some(Json(backlog)) = stored else { return Ok(None) };
    let fits = backlog.base == namespace.applied_revision && backlog.through <= namespace.revision;
    Ok(fits.then_some(backlog))
}

pub(crate) async fn save_backlog(db: &mut Db, namespace: Uuid, backlog: &Backlog) -> Result<()> {
    let sql = "insert into backlogs values ($1, $2)
        on conflict (namespace_id) do update set backlog = $2 where backlogs.backlog <> $2";
    query(sql).bind(namespace).bind(Json(backlog)).execute(db).await?;
    Ok(())
}

pub async fn retry_now(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    let sql = "update namespaces set retry_at = '-infinity'
        where cluster = $1 and synced_generation < generation";
    query(sql).bind(cluster).execute(&mut *db).await?;
    wake(db, cluster).await
}

/// A managed namespace, and what its current bundle has at one of the places that were asked about.
#[derive(sqlx::FromRow)]
pub struct Wanted {
    /// From 1.
    pub position: i64,
    pub id: Uuid,
    pub frozen: bool,
    pub object: Option<Value>,
}

pub async fn wanted(
    db: &mut Db,
    cluster: &ClusterName,
    kind: &str,
    places: &[&Place],
) -> Result<Vec<Wanted>> {
    let sql = "select p.position, n.id,
            (n.life->'ended' = 'true' or n.life->>'deletes_at' is not null) as frozen,
            (select bundle->($2 || '/' || p.name) from revisions
                where namespace_id = n.id and number = n.revision) as object
        from unnest($3::text[], $4::text[]) with ordinality p (namespace, name, position)
        join namespaces n
            on n.cluster = $1 and n.name = any($3) and n.name = p.namespace and n.phase <> 'gone'";
    let namespaces: Vec<_> = places.iter().map(|place| place.namespace.as_str()).collect();
    let names: Vec<_> = places.iter().map(|place| place.name.as_str()).collect();
    query_as(sql).bind(cluster).bind(kind).bind(namespaces).bind(names).fetch_all(db).await
}

/// The namespaces whose bundle has an object of `kind` that is not among `seen`, given as
/// `namespace/name`.
pub async fn lacking(
    db: &mut Db,
    cluster: &ClusterName,
    kind: &str,
    seen: &[String],
) -> Result<Vec<Uuid>> {
    let sql = "select distinct n.id from namespaces n
        join revisions r on r.namespace_id = n.id and r.number = n.revision,
            jsonb_object_keys(r.bundle) key
        where n.cluster = $1 and n.phase <> 'gone' and split_part(key, '/', 1) = $2
        and n.name || '/' || split_part(key, '/', 2) not in (select unnest($3::text[]))";
    sqlx::query_scalar(sql).bind(cluster).bind(kind).bind(seen).fetch_all(db).await
}

/// Has every object of these namespaces checked again. The pause keeps a fight with another
/// controller slow.
pub async fn drifted(db: &mut Db, cluster: &ClusterName, ids: &[Uuid]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let sql =
        "update namespaces set generation = generation + 1, drift_generation = generation + 1,
        retry_at = case when contested_until > now() and applied_revision = revision
                then case when retry_at > now() then retry_at
                    else now() + interval '20 seconds' end
            when synced_generation < generation then least(retry_at, now() + interval '1 second')
            else synced_at + interval '0.5 seconds' end
        where id = any($1)";
    query(sql).bind(ids).execute(&mut *db).await?;
    wake(db, cluster).await
}

/// Either way it is looked at whole, and at once.
pub async fn pause(db: &mut Db, namespace: &Namespace, by: Option<&UserName>) -> Result<()> {
    let sql = "update namespaces set paused_by = $2, generation = generation + 1,
            drift_generation = generation + 1, retry_at = '-infinity', contested_until = null
        where id = $1";
    query(sql).bind(namespace.id).bind(by).execute(&mut *db).await?;
    wake(db, &namespace.cluster).await
}

/// Whether a revision was stored since this record was read.
pub async fn is_overtaken(db: &mut Db, namespace: &Namespace) -> Result<bool> {
    let select = sqlx::query_scalar("select revision > $2 from namespaces where id = $1");
    select.bind(namespace.id).bind(namespace.revision).fetch_one(db).await
}

/// Whether its latest revision, which may be later than this record, is frozen.
pub(crate) async fn is_frozen(db: &mut Db, namespace: &Namespace) -> Result<bool> {
    let sql = "select life->'ended' = 'true' or life->>'deletes_at' is not null
        from namespaces where id = $1";
    query_scalar(sql).bind(namespace.id).fetch_one(db).await
}
