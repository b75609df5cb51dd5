//! A namespace's revisions. They are reached through its record, which was read in a scope.

use serde::Serialize;
use sqlx::{Result, query, query_as, query_scalar, types::Json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Db, Page, Paging, namespaces::Namespace};
use crate::domain::{
    DateTime,
    bundles::{Revision, Spec},
    requests::RequestId,
    values::names::UserName,
};

#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct RevisionSummary {
    pub number: i32,
    pub cause: String,
    pub request: Option<RequestId>,
    pub actor: UserName,
    pub created_at: DateTime,
}

pub(super) async fn insert(db: &mut Db, namespace: Uuid, revision: &Revision) -> Result<()> {
    let sql = "insert into revisions
            (namespace_id, number, spec, bundle, provenance, cause, request, actor, created_at)
        values ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
    query(sql)
        .bind(namespace)
        .bind(revision.number)
        .bind(Json(&revision.spec))
        .bind(Json(&revision.bundle))
        .bind(Json(&revision.provenance))
        .bind(&revision.cause)
        .bind(revision.request)
        .bind(&revision.actor)
        .bind(revision.created_at)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn get(db: &mut Db, namespace: &Namespace, number: i32) -> Result<Option<Revision>> {
    let sql = "select * from revisions where namespace_id = $1 and number = $2";
    query_as(sql).bind(namespace.id).bind(number).fetch_optional(db).await
}

/// The spec that a request gave a namespace, also one that is gone.
pub(crate) async fn spec_of(db: &mut Db, namespace: Uuid, number: i32) -> Result<Option<Spec>> {
    let sql = "select spec from revisions where namespace_id = $1 and number = $2";
    let found = query_scalar(sql).bind(namespace).bind(number).fetch_optional(db).await?;
    Ok(found.map(|Json(spec)| spec))
}

pub async fn current(db: &mut Db, namespace: &Namespace) -> Result<Revision> {
    get(db, namespace, namespace.revision).await?.ok_or(sqlx::Error::RowNotFound)
}

/// From the last one that was applied to the current one, in order: all that the cluster may hold
/// parts of.
pub async fn unsettled(db: &mut Db, namespace: &Namespace) -> Result<Vec<Revision>> {
    range(db, namespace, namespace.applied_revision, namespace.revision).await
}

/// From `first` to `last`, in order.
pub(crate) async fn range(
    db: &mut Db,
    namespace: &Namespace,
    first: i32,
    last: i32,
) -> Result<Vec<Revision>> {
    let sql = "select * from revisions where namespace_id = $1 and number between $2 and $3
        order by number";
    query_as(sql).bind(namespace.id).bind(first).bind(last).fetch_all(db).await
}

/// The request that made a namespace.
pub(crate) async fn first_request(db: &mut Db, namespace: &Namespace) -> Result<Option<RequestId>> {
    let sql = "select request from revisions where namespace_id = $1 and number = 1";
    query_scalar(sql).bind(namespace.id).fetch_one(db).await
}

/// Whether any of a namespace's revisions holds the object with this key.
pub(crate) async fn ever_held(db: &mut Db, namespace: &Namespace, key: &str) -> Result<bool> {
    let sql = "select exists (select from revisions where namespace_id = $1 and bundle ? $2)";
    query_scalar(sql).bind(namespace.id).bind(key).fetch_one(db).await
}

pub async fn history(
    db: &mut Db,
    namespace: &Namespace,
    paging: &Paging,
) -> crate::error::Result<Page<RevisionSummary>> {
    let sql = "select number, cause, request, actor, created_at from revisions
        where namespace_id = $1 and number < $2 order by number desc limit $3";
    let select = query_as(sql)
        .bind(namespace.id)
        .bind(paging.number()?.unwrap_or(i64::MAX))
        .bind(paging.rows());
    Ok(paging.page(select.fetch_all(db).await?, |revision: &RevisionSummary| {
        revision.number.to_string()
    }))
}
