//! The denials whose workloads are looked at again, and what each look finds.

use std::time::Duration;

use sqlx::{Result, query, query_as, types::Json};

use crate::{
    domain::{
        denials::{Record, Workload, need::Need},
        values::names::ClusterName,
    },
    store::Db,
};

#[derive(sqlx::FromRow)]
pub struct Due {
    #[sqlx(flatten)]
    pub record: Record,
    pub applied_revision: i32,
    /// The namespace has changed since the last look.
    pub revised: bool,
    /// Another workload of the namespace asked for that change, and has yet to get its pods.
    pub yields: bool,
    pub retries: i32,
}

pub async fn due(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Due>> {
    let sql = "select d.*, n.applied_revision, n.applied_revision > d.revision as revised,
            d.request is null and exists (
                select from denials other
                where other.namespace_id = n.id and other.state = 'open' and other.traced
                    and other.request is not null
            ) as yields
        from denials d join namespaces n on n.id = d.namespace_id
        where d.cluster = $1 and d.owner is not null and d.state in ('open', 'muted')
            and n.phase = 'active' and (d.check_at <= now() or n.applied_revision > d.revision)
        order by revised desc, d.retries desc, d.check_at limit 16";
    query_as(sql).bind(cluster).fetch_all(db).await
}

/// None is never, unless it is heard of again.
pub async fn schedule(db: &mut Db, due: &Due, retries: i32, pause: Option<Duration>) -> Result<()> {
    let sql = "update denials set revision = $2, retries = $3,
        check_at = coalesce(now() + make_interval(secs => $4), 'infinity') where id = $1";
    let seconds = pause.map(|pause| pause.as_secs_f64());
    query(sql)
        .bind(due.record.id)
        .bind(due.applied_revision)
        .bind(retries)
        .bind(seconds)
        .execute(db)
        .await
        .map(drop)
}

pub async fn traced(
    db: &mut Db,
    record: &Record,
    workload: &Workload,
    need: Option<&Need>,
) -> Result<()> {
    let sql =
        "update denials set traced = true, workload = $3, need = $4 where id = $1 and owner = $2";
    query(sql)
        .bind(record.id)
        .bind(&record.owner)
        .bind(workload)
        .bind(need.map(Json))
        .execute(db)
        .await
        .map(drop)
}

/// Unless it was seen again since `record` was read.
pub async fn resolve(db: &mut Db, record: &Record) -> Result<()> {
    let sql = "update denials set state = 'resolved', resolved_at = now()
        where id = $1 and state = 'open' and owner = $2 and last_seen = $3";
    query(sql)
        .bind(record.id)
        .bind(&record.owner)
        .bind(record.last_seen)
        .execute(db)
        .await
        .map(drop)
}

/// Resolves those whose request is applied, where no workload can show it. A budget only makes room
/// for a quota.
pub async fn resolve_granted(db: &mut Db, cluster: &ClusterName) -> Result<()> {
    let sql = "update denials set state = 'resolved', resolved_at = now() where id in (
        select d.id from denials d join requests r on r.id = d.request
        where d.cluster = $1 and d.state = 'open' and not d.traced
            and r.state = 'applied' and r.kind <> 'budget'
        for no key update of d skip locked)";
    query(sql).bind(cluster).execute(db).await.map(drop)
}
