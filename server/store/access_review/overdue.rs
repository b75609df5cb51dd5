//! The rights that are past their end and still on a cluster.

use serde::Serialize;
use sqlx::query_as;
use utoipa::ToSchema;

use crate::{
    domain::{
        DateTime,
        people::subject::Subject,
        values::names::{ClusterName, GuardrailName, NamespaceName, RoleName, TenantName},
    },
    error::Result,
    store::{Db, Page, Paging, Scope},
};

/// A grant, an exception or a connection that has ended, and that its cluster has not been seen to
/// lose.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct OverdueRight {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    pub tenant: TenantName,
    /// Who holds it. Null for an exception or a connection.
    #[sqlx(json(nullable))]
    pub subject: Option<Subject>,
    /// Null for an exception. For a connection it is `connection:FROM:REQUEST`.
    pub role: Option<RoleName>,
    /// What an exception lifts. Null for a grant.
    pub guardrail: Option<GuardrailName>,
    /// When its time ran out, or it was revoked.
    pub ended_at: DateTime,
}

#[derive(Debug, sqlx::FromRow)]
pub struct OverdueOnCluster {
    pub cluster: ClusterName,
    pub count: i64,
    /// The earliest of their ends.
    pub since: DateTime,
}

/// Oldest first.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    now: DateTime,
    paging: &Paging,
) -> Result<Page<OverdueRight>> {
    let sql = concat!(include_str!("overdue.sql"), " offset $4 limit $5");
    let offset = paging.number()?.unwrap_or(0);
    let rights = query_as(sql)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(now)
        .bind(offset)
        .bind(paging.rows())
        .fetch_all(db)
        .await?;
    Ok(paging.page_at(rights, offset))
}

pub async fn by_cluster(
    db: &mut Db,
    scope: &Scope,
    now: DateTime,
) -> Result<Vec<OverdueOnCluster>> {
    let sql = concat!(
        "select cluster, count(*), min(ended_at) as since from (\n",
        include_str!("overdue.sql"),
        ") overdue group by cluster order by cluster"
    );
    Ok(query_as(sql).bind(scope.everything()).bind(scope.tenants()).bind(now).fetch_all(db).await?)
}
