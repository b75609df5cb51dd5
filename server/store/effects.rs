//! What became of approved requests and of their namespaces, those that are gone included.
//!
//! What takes no scope is reached through a request, which was read in one.

use sqlx::{Result, query_as};
use uuid::Uuid;

use super::{Db, Scope, requests::Request};
use crate::domain::{
    DateTime,
    bundles::{Life, Spec},
    requests::RequestId,
    values::names::{ClusterName, NamespaceName, OperatorName},
};

#[derive(sqlx::FromRow)]
pub struct NamespaceProgress {
    pub revision: i32,
    pub applied_revision: i32,
    pub gone_at: Option<DateTime>,
    #[sqlx(json)]
    pub life: Life,
}

impl NamespaceProgress {
    /// Whether it is gone because the cluster deleted it, after a release.
    pub fn was_deleted(&self) -> bool {
        self.life.deletes_at.zip(self.gone_at).is_some_and(|(due, gone_at)| due <= gone_at)
    }
}

/// A revision without its bundle.
#[derive(sqlx::FromRow)]
pub struct SpecRevision {
    pub number: i32,
    #[sqlx(json)]
    pub spec: Spec,
    pub cause: String,
    pub request: Option<RequestId>,
    pub created_at: DateTime,
}

pub async fn namespace(db: &mut Db, id: Uuid) -> Result<Option<NamespaceProgress>> {
    let sql = "select revision, applied_revision, gone_at, life from namespaces where id = $1";
    query_as(sql).bind(id).fetch_optional(db).await
}

pub async fn spec(db: &mut Db, namespace: Uuid, number: i32) -> Result<SpecRevision> {
    let sql = "
        select number, spec, cause, request, created_at from revisions
        where namespace_id = $1 and number = $2";
    query_as(sql).bind(namespace).bind(number).fetch_one(db).await
}

/// The latest namespace of this name that is gone, among those of the scope's tenants.
pub async fn former_namespace(
    db: &mut Db,
    scope: &Scope,
    cluster: &ClusterName,
    name: &NamespaceName,
) -> Result<Option<NamespaceProgress>> {
    let sql = "
        select revision, applied_revision, gone_at, life from namespaces
        where phase = 'gone' and cluster = $1 and name = $2 and ($3 or tenant = any($4))
        order by gone_at desc limit 1";
    query_as(sql)
        .bind(cluster)
        .bind(name)
        .bind(scope.everything())
        .bind(scope.tenants())
        .fetch_optional(db)
        .await
}

/// The first request that changed an installation after this one did.
pub async fn next_install(
    db: &mut Db,
    request: &Request,
    cluster: &ClusterName,
    operator: &OperatorName,
) -> Result<Option<Request>> {
    let sql = "
        select * from requests
        where tenant = $1 and kind in ('install', 'uninstall') and cluster = $2
            and draft->>'operator' = $3 and revision > $4
        order by revision limit 1";
    query_as(sql)
        .bind(&request.draft.tenant)
        .bind(cluster)
        .bind(operator)
        .bind(request.revision)
        .fetch_optional(db)
        .await
}
