//! Guardrails with every revision kept, and what each cluster needs and has of them.

use serde_json::Value;
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use uuid::Uuid;

use super::{Db, Page, Paging};
use crate::domain::{
    DateTime,
    admission::{Guardrail, Status},
    values::names::ClusterName,
};

pub async fn latest(db: &mut Db, name: &str) -> Result<Option<Guardrail>> {
    let sql = "select * from guardrails where name = $1 order by revision desc limit 1";
    query_as(sql).bind(name).fetch_optional(db).await
}

pub async fn list(db: &mut Db, paging: &Paging) -> Result<Page<Guardrail>> {
    let sql = "select distinct on (name) * from guardrails where name > $1
        order by name, revision desc limit $2";
    let found = query_as(sql).bind(paging.after_name()).bind(paging.rows()).fetch_all(db).await?;
    Ok(paging.page(found, |guardrail: &Guardrail| guardrail.name.to_string()))
}

pub async fn named(db: &mut Db, names: &[&str]) -> Result<Vec<Guardrail>> {
    let sql = "select distinct on (name) * from guardrails where name = any($1)
        order by name, revision desc";
    query_as(sql).bind(names).fetch_all(db).await
}

/// Returns false when that revision is already there.
pub async fn insert(db: &mut Db, guardrail: &Guardrail) -> Result<bool> {
    let sql = "insert into guardrails (name, revision, spec) values ($1, $2, $3)
        on conflict do nothing";
    let inserted = query(sql)
        .bind(&guardrail.name)
        .bind(guardrail.revision)
        .bind(Json(&guardrail.spec))
        .execute(db)
        .await?;
    Ok(inserted.rows_affected() == 1)
}

/// Moves whenever a guardrail or the cluster's record is changed.
pub async fn fingerprint(db: &mut Db, cluster: &ClusterName) -> Result<String> {
    let sql =
        "select (select count(*) from guardrails) || md5(settings::text || capabilities::text)
        from clusters where name = $1";
    query_scalar(sql).bind(cluster).fetch_one(db).await
}

/// Each namespace's record, and when its latest revision was made.
pub async fn editions(db: &mut Db, cluster: &ClusterName) -> Result<Vec<(Uuid, DateTime)>> {
    let sql = "select id, revised_at from namespaces where cluster = $1 and phase <> 'gone'";
    query_as(sql).bind(cluster).fetch_all(db).await
}

/// The same, with the Namespace of that revision.
pub async fn latest_namespaces(db: &mut Db, ids: &[Uuid]) -> Result<Vec<(Uuid, DateTime, Value)>> {
    let sql = "select n.id, n.revised_at,
            (select bundle->('Namespace/' || n.name) from revisions
                where namespace_id = n.id and number = n.revision)
        from namespaces n where n.id = any($1)";
    query_as(sql).bind(ids).fetch_all(db).await
}

/// The Namespace of each earlier revision that the cluster may still hold.
pub async fn earlier_namespaces(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Value>> {
    let sql = "select distinct r.bundle->('Namespace/' || n.name) from namespaces n
        join revisions r on r.namespace_id = n.id
            and r.number >= n.applied_revision and r.number < n.revision
        where n.cluster = $1 and n.phase <> 'gone'
            and n.applied_revision < n.revision and n.revision > 1";
    query_scalar(sql).bind(cluster).fetch_all(db).await
}

/// The subjects that hold `cluster-admin` across the cluster.
pub async fn cluster_admins(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Value>> {
    let sql = "select jsonb_array_elements(subjects) from seen_bindings
        where cluster = $1 and namespace = '' and role = 'cluster-admin' and until is null";
    query_scalar(sql).bind(cluster).fetch_all(db).await
}

pub async fn status(db: &mut Db, cluster: &ClusterName) -> Result<Status> {
    let sql = "select guardrails from clusters where name = $1";
    let Json(status) = query_scalar(sql).bind(cluster).fetch_one(db).await?;
    Ok(status)
}

pub async fn save_status(db: &mut Db, cluster: &ClusterName, status: &Status) -> Result<()> {
    let sql = "update clusters set guardrails = $2 where name = $1";
    query(sql).bind(cluster).bind(Json(status)).execute(db).await.map(drop)
}
