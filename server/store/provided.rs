//! The objects and copies of profiles that a cluster may hold, and what is amiss with them.

use std::collections::BTreeMap;

use sqlx::{Result, query, query_as, query_scalar, types::Json};
use uuid::Uuid;

use super::{Db, namespaces::Namespace};
use crate::domain::{
    bundles::Provided,
    tenancy::privileges::CopySource,
    values::names::{ClusterName, NamespaceName},
};

/// By the key of each object that is not as it should be: why.
pub type Gaps = BTreeMap<String, String>;

#[derive(Default, sqlx::FromRow)]
pub struct Holdings {
    /// Those of its latest revision, and those that have yet to be removed.
    #[sqlx(json)]
    pub provided: BTreeMap<String, Provided>,
    #[sqlx(json)]
    pub gaps: Gaps,
}

#[derive(sqlx::FromRow)]
pub struct LostSource {
    pub cluster: ClusterName,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub problem: String,
}

impl std::fmt::Display for LostSource {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { cluster, kind, namespace, name, problem } = self;
        write!(out, "The {kind} {namespace}/{name} on {cluster} cannot be copied. {problem} ")?;
        write!(out, "Its copies stay as they are, and new namespaces get none.")
    }
}

pub async fn of(db: &mut Db, namespace: &Namespace) -> Result<Holdings> {
    let sql = "select provided, gaps from namespaces where id = $1";
    query_as(sql).bind(namespace.id).fetch_one(db).await
}

/// A revision that came in meanwhile may have brought one of the `removed` back.
pub async fn record(
    db: &mut Db,
    namespace: &Namespace,
    removed: &[String],
    gaps: &Gaps,
) -> Result<()> {
    let sql = "update namespaces set gaps = $4,
            provided = case when revision = $2 then provided - $3::text[] else provided end
        where id = $1";
    query(sql)
        .bind(namespace.id)
        .bind(namespace.revision)
        .bind(removed)
        .bind(Json(gaps))
        .execute(db)
        .await?;
    Ok(())
}

/// Each kind that some namespace of the cluster holds, and each copy, as [`Provided::right`].
pub async fn rights(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Provided>> {
    let sql = "select distinct case when held.value->>'source' is null
            then jsonb_set(held.value, '{name}', '\"\"') else held.value end
        from (select distinct provided from namespaces
            where cluster = $1 and provided <> '{}' and phase <> 'gone') n,
            jsonb_each(n.provided) held";
    let all: Vec<Json<Provided>> = query_scalar(sql).bind(cluster).fetch_all(db).await?;
    Ok(all.into_iter().map(|Json(right)| right).collect())
}

/// The namespaces that should hold an object of this kind that is not among `seen`, given as
/// `namespace/name`. One that is still on its way there is not lacking.
pub async fn lacking(
    db: &mut Db,
    cluster: &ClusterName,
    (api_version, kind): (&str, &str),
    seen: &[String],
) -> Result<Vec<Uuid>> {
    let sql = "select distinct n.id from namespaces n, jsonb_each(n.provided) held
        where n.cluster = $1 and n.provided <> '{}' and n.phase = 'active'
            and held.value->>'api_version' = $2 and held.value->>'kind' = $3
            and held.value->>'source' is null and (n.uids ? held.key or n.gaps ? held.key)
            and n.name || '/' || (held.value->>'name') not in (select unnest($4::text[]))";
    query_scalar(sql).bind(cluster).bind(api_version).bind(kind).bind(seen).fetch_all(db).await
}

/// The namespaces whose latest revision has a copy of `source`, but for those that are paused.
/// `among` may name the only ones to look at.
pub async fn holders(
    db: &mut Db,
    cluster: &ClusterName,
    source: &CopySource,
    among: Option<&[String]>,
) -> Result<Vec<(Uuid, NamespaceName)>> {
    let sql = "select n.id, n.name from namespaces n
        join revisions r on r.namespace_id = n.id and r.number = n.revision
        where n.cluster = $1 and n.provided <> '{}' and n.provided ? $2 and n.phase = 'active'
            and n.paused_by is null and ($4::text[] is null or n.name = any($4))
            and r.bundle->$2->'metadata'->'annotations'->>'leasehold.dev/copy-of' = $3";
    let key = format!("{}/{}", source.kind, source.name);
    query_as(sql).bind(cluster).bind(key).bind(&source.namespace).bind(among).fetch_all(db).await
}

/// The namespaces with gaps, those that were tried longest ago first.
pub async fn gapped(db: &mut Db, cluster: &ClusterName, limit: i64) -> Result<Vec<Uuid>> {
    let sql = "select id from namespaces
        where cluster = $1 and provided <> '{}' and gaps <> '{}' and phase = 'active'
        order by synced_generation < generation, synced_at limit $2";
    query_scalar(sql).bind(cluster).bind(limit).fetch_all(db).await
}

/// Returns whether that is news.
pub async fn lose(
    db: &mut Db,
    cluster: &ClusterName,
    source: &CopySource,
    problem: &str,
) -> Result<bool> {
    let sql = "insert into lost_sources values ($1, $2, $3, $4, $5)
        on conflict (cluster, kind, namespace, name) do update set problem = $5
        returning since = now()";
    query_scalar(sql)
        .bind(cluster)
        .bind(source.kind.to_string())
        .bind(&source.namespace)
        .bind(&source.name)
        .bind(problem)
        .fetch_one(db)
        .await
}

/// For a source that is back.
pub async fn regain(db: &mut Db, cluster: &ClusterName, source: &CopySource) -> Result<()> {
    let sql = "delete from lost_sources
        where cluster = $1 and kind || ' ' || namespace || '/' || name = $2";
    query(sql).bind(cluster).bind(source.to_string()).execute(db).await?;
    Ok(())
}

/// Forgets the lost sources that are not among those still `used`.
pub async fn keep_lost(db: &mut Db, cluster: &ClusterName, used: &[String]) -> Result<()> {
    let sql = "delete from lost_sources
        where cluster = $1 and kind || ' ' || namespace || '/' || name <> all($2)";
    query(sql).bind(cluster).bind(used).execute(db).await?;
    Ok(())
}

pub async fn lost(db: &mut Db) -> Result<Vec<LostSource>> {
    query_as("select * from lost_sources order by since limit 100").fetch_all(db).await
}
