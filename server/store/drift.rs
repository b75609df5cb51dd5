//! What was found changed in a namespace, and put back.

use serde::Serialize;
use sqlx::{Result, query, query_as, types::Json};
use utoipa::ToSchema;

use super::{Db, Page, Paging, namespaces::Namespace};
use crate::domain::{DateTime, bundles::Drift};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
#[schema(as = DriftEntry)]
pub struct Repair {
    pub id: i64,
    pub at: DateTime,
    #[sqlx(json)]
    #[serde(flatten)]
    pub found: Drift,
}

/// Keeps a namespace's latest 100. One object that is put back five times in three minutes makes it
/// contested.
pub async fn record(db: &mut Db, namespace: &Namespace, found: &[Drift]) -> Result<()> {
    let add = "insert into drift (namespace_id, found) select $1, jsonb_array_elements($2)";
    query(add).bind(namespace.id).bind(Json(found)).execute(&mut *db).await?;
    let trim = "delete from drift where id in (select id from drift where namespace_id = $1 order by id desc offset 100)";
    query(trim).bind(namespace.id).execute(&mut *db).await?;
    let contest = "update namespaces set contested_until = now() + interval '1 minute' where id = $1 and exists (
        select from drift where namespace_id = $1 and at > now() - interval '3 minutes'
        group by found->>'object' having count(*) >= 5)";
    query(contest).bind(namespace.id).execute(db).await.map(drop)
}

pub async fn list(
    db: &mut Db,
    namespace: &Namespace,
    paging: &Paging,
) -> crate::error::Result<Page<Repair>> {
    let sql = "select id, at, found from drift where namespace_id = $1 and id < $2 order by id desc limit $3";
    let select = query_as(sql)
        .bind(namespace.id)
        .bind(paging.number()?.unwrap_or(i64::MAX))
        .bind(paging.rows());
    Ok(paging.page(select.fetch_all(db).await?, |repair: &Repair| repair.id.to_string()))
}
