//! What was found changed in a namespace or an operator, and put back.

use serde::Serialize;
use sqlx::{Result, query, query_as, types::Json};
use utoipa::ToSchema;

use super::{Db, Page, Paging, installations::Installation, namespaces::Namespace};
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
    let trim = "delete from drift where id in
        (select id from drift where namespace_id = $1 order by id desc offset 100)";
    query(trim).bind(namespace.id).execute(&mut *db).await?;
    let contest = "update namespaces set contested_until = now() + interval '1 minute'
        where id = $1 and exists (
        select from drift where namespace_id = $1 and at > now() - interval '3 minutes'
        group by found->>'object' having count(*) >= 5)";
    query(contest).bind(namespace.id).execute(db).await.map(drop)
}

pub async fn list(
    db: &mut Db,
    namespace: &Namespace,
    paging: &Paging,
) -> crate::error::Result<Page<Repair>> {
    let sql = "select id, at, found from drift where namespace_id = $1 and id < $2
        order by id desc limit $3";
    let select = query_as(sql)
        .bind(namespace.id)
        .bind(paging.number()?.unwrap_or(i64::MAX))
        .bind(paging.rows());
    Ok(paging.page(select.fetch_all(db).await?, |repair: &Repair| repair.id.to_string()))
}

/// Keeps an installation's latest 100.
pub(crate) async fn record_for_operator(
    db: &mut Db,
    of: &Installation,
    found: &[Drift],
) -> Result<()> {
    let add = "insert into operator_drift (cluster, operator, found)
        select $1, $2, jsonb_array_elements($3)";
    query(add).bind(&of.cluster).bind(&of.operator).bind(Json(found)).execute(&mut *db).await?;
    let trim = "delete from operator_drift where id in (select id from operator_drift
        where cluster = $1 and operator = $2 order by id desc offset 100)";
    query(trim).bind(&of.cluster).bind(&of.operator).execute(db).await?;
    Ok(())
}

pub(crate) async fn list_for_operator(
    db: &mut Db,
    of: &Installation,
    paging: &Paging,
) -> crate::error::Result<Page<Repair>> {
    let sql = "select id, at, found from operator_drift
        where cluster = $1 and operator = $2 and id < $3 order by id desc limit $4";
    let repairs = query_as(sql)
        .bind(&of.cluster)
        .bind(&of.operator)
        .bind(paging.number()?.unwrap_or(i64::MAX))
        .bind(paging.rows())
        .fetch_all(db)
        .await?;
    Ok(paging.page(repairs, |repair: &Repair| repair.id.to_string()))
}
