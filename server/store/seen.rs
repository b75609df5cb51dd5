//! What the clusters report: quotas with their use, and bindings with their history.

use serde_json::Value;
use sqlx::{Result, query, types::Json};

use super::Db;
use crate::domain::{budget::SeenQuota, names::ClusterName};

/// An object's place. The namespace of a ClusterRoleBinding is empty.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub cluster: &'a ClusterName,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Place<'a> {
    fn bound(self, sql: &'static str) -> sqlx::query::Query<'a, sqlx::Postgres, sqlx::postgres::PgArguments> {
        query(sql).bind(self.cluster).bind(self.namespace).bind(self.name)
    }
}

/// None when the quota is gone.
pub async fn quota(db: &mut Db, place: Place<'_>, quota: Option<&SeenQuota>) -> Result<()> {
    let save = "insert into seen_quotas as q values ($1, $2, $3, $4)
        on conflict (cluster, namespace, name) do update set quota = $4 where q.quota <> $4";
    let statement = match quota {
        Some(quota) => place.bound(save).bind(Json(quota)),
        None => place.bound("delete from seen_quotas where cluster = $1 and namespace = $2 and name = $3"),
    };
    statement.execute(db).await.map(drop)
}

/// Forgets the quotas that are not among `seen`, given as `namespace/name`.
pub async fn keep_quotas(db: &mut Db, cluster: &ClusterName, seen: &[String]) -> Result<()> {
    let sql =
        "delete from seen_quotas where cluster = $1 and namespace || '/' || name not in (select unnest($2::text[]))";
    query(sql).bind(cluster).bind(seen).execute(db).await.map(drop)
}

/// Records a binding's role and subjects, or none when it is gone.
pub async fn binding(db: &mut Db, place: Place<'_>, state: Option<(&str, &Value)>) -> Result<()> {
    let (role, subjects) = state.unzip();
    let end = "update seen_bindings set until = now() where cluster = $1 and namespace = $2 and name = $3
        and until is null and (role, subjects) is distinct from ($4::text, $5::jsonb)";
    place.bound(end).bind(role).bind(subjects).execute(&mut *db).await?;
    if state.is_some() {
        let start = "insert into seen_bindings values ($1, $2, $3, $4, $5, now()) on conflict do nothing";
        place.bound(start).bind(role).bind(subjects).execute(db).await?;
    }
    Ok(())
}

pub async fn keep_bindings(db: &mut Db, cluster: &ClusterName, cluster_wide: bool, seen: &[String]) -> Result<()> {
    let sql = "update seen_bindings set until = now() where cluster = $1 and until is null and (namespace = '') = $2
        and namespace || '/' || name not in (select unnest($3::text[]))";
    query(sql).bind(cluster).bind(cluster_wide).bind(seen).execute(db).await.map(drop)
}
