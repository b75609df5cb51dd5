//! What the clusters report: quotas with their use, NetworkPolicies, and bindings with their history.

use serde::Serialize;
use serde_json::{Value, json};
use sqlx::{Result, query, query_as, types::Json};

use super::{Db, namespaces::Namespace};
use crate::domain::{
    network::SeenPolicy,
    quota::{budget::SeenQuota, resources},
    values::names::ClusterName,
};

/// An object's place on a cluster. The namespace of a ClusterRoleBinding is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub namespace: String,
    pub name: String,
}

/// A join that also names them uses the index, even under a plan that was made while the table was
/// empty.
fn namespaces<'a>(places: impl Iterator<Item = &'a Place>) -> Vec<&'a str> {
    places.map(|place| place.namespace.as_str()).collect()
}

/// Each with its state, or none where it is gone.
pub async fn quotas(
    db: &mut Db,
    cluster: &ClusterName,
    quotas: &[(&Place, Option<SeenQuota>)],
) -> Result<()> {
    let sql = "with given as (
            select * from jsonb_to_recordset($2)
                as given (namespace text, name text, quota jsonb, peak jsonb)
        ), gone as (
            delete from seen_quotas q using given g
            where q.cluster = $1 and q.namespace = any($3) and q.namespace = g.namespace
            and q.name = g.name and g.quota is null
        ) insert into seen_quotas as q select $1, namespace, name, quota, peak from given
        where quota is not null
        on conflict (cluster, namespace, name) do update
        set quota = excluded.quota, peak = excluded.peak
        where q.quota <> excluded.quota";
    let row = |(place, quota): &(&Place, Option<SeenQuota>)| {
        let peak = quota.as_ref().map(|quota| resources::largest(&quota.hard, &quota.used));
        json!({"namespace": place.namespace, "name": place.name, "quota": quota, "peak": peak})
    };
    let gone =
        namespaces(quotas.iter().filter(|(_, quota)| quota.is_none()).map(|(place, _)| *place));
    query(sql)
        .bind(cluster)
        .bind(quotas.iter().map(row).collect::<Value>())
        .bind(gone)
        .execute(db)
        .await
        .map(drop)
}

/// Forgets the quotas that are not among `seen`, given as `namespace/name`.
pub async fn keep_quotas(db: &mut Db, cluster: &ClusterName, seen: &[String]) -> Result<()> {
    let sql = "delete from seen_quotas
        where cluster = $1 and namespace || '/' || name not in (select unnest($2::text[]))";
    query(sql).bind(cluster).bind(seen).execute(db).await.map(drop)
}

/// Each with its spec, or none where it is gone.
pub(crate) async fn policies(
    db: &mut Db,
    cluster: &ClusterName,
    policies: &[(&Place, Option<&Value>)],
) -> Result<()> {
    let sql = "with given as (
            select * from jsonb_to_recordset($2) as given (namespace text, name text, spec jsonb)
        ), gone as (
            delete from seen_policies p using given g
            where p.cluster = $1 and p.namespace = any($3) and p.namespace = g.namespace
            and p.name = g.name and g.spec is null
        ) insert into seen_policies as p select $1, namespace, name, spec from given
        where spec is not null
        on conflict (cluster, namespace, name) do update set spec = excluded.spec
        where p.spec <> excluded.spec";
    let row = |(place, spec): &(&Place, Option<&Value>)| json!({"namespace": place.namespace, "name": place.name, "spec": spec});
    let rows: Value = policies.iter().map(row).collect();
    let within = namespaces(policies.iter().map(|(place, _)| *place));
    query(sql).bind(cluster).bind(rows).bind(within).execute(db).await.map(drop)
}

/// Forgets the policies that are not among `seen`, given as `namespace/name`.
pub(crate) async fn keep_policies(
    db: &mut Db,
    cluster: &ClusterName,
    seen: &[String],
) -> Result<()> {
    let sql = "delete from seen_policies
        where cluster = $1 and namespace || '/' || name not in (select unnest($2::text[]))";
    query(sql).bind(cluster).bind(seen).execute(db).await.map(drop)
}

/// The first `limit` by name.
pub(crate) async fn policies_in(
    db: &mut Db,
    namespace: &Namespace,
    limit: i64,
) -> Result<Vec<SeenPolicy>> {
    let sql = "select name, spec from seen_policies where cluster = $1 and namespace = $2
        order by name limit $3";
    query_as(sql).bind(&namespace.cluster).bind(&namespace.name).bind(limit).fetch_all(db).await
}

/// A binding as it is now. One that is gone has neither role nor subjects.
#[derive(Serialize)]
pub struct Binding<'a> {
    #[serde(flatten)]
    pub place: &'a Place,
    pub role: Option<String>,
    pub subjects: Option<Value>,
}

pub async fn bindings(db: &mut Db, cluster: &ClusterName, bindings: &[Binding<'_>]) -> Result<()> {
    let end = "update seen_bindings b set until = now()
        from jsonb_to_recordset($2) as g (namespace text, name text, role text, subjects jsonb)
        where b.cluster = $1 and b.namespace = any($3) and b.namespace = g.namespace
        and b.name = g.name and b.until is null
        and (b.role, b.subjects) is distinct from (g.role, g.subjects)";
    let start = "insert into seen_bindings select $1, namespace, name, role, subjects, now()
        from jsonb_to_recordset($2) as g (namespace text, name text, role text, subjects jsonb)
        where role is not null on conflict do nothing";
    let within = namespaces(bindings.iter().map(|binding| binding.place));
    query(end).bind(cluster).bind(Json(bindings)).bind(within).execute(&mut *db).await?;
    query(start).bind(cluster).bind(Json(bindings)).execute(db).await.map(drop)
}

pub async fn keep_bindings(
    db: &mut Db,
    cluster: &ClusterName,
    cluster_wide: bool,
    seen: &[String],
) -> Result<()> {
    let sql = "update seen_bindings set until = now()
        where cluster = $1 and until is null and (namespace = '') = $2
        and namespace || '/' || name not in (select unnest($3::text[]))";
    query(sql).bind(cluster).bind(cluster_wide).bind(seen).execute(db).await.map(drop)
}
