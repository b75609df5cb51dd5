//! Who holds which role where: Leasehold's grants from the revisions, and other bindings as they
//! were seen.

pub(crate) mod overdue;

use serde::{Deserialize, Serialize};
use sqlx::query_as;
use utoipa::{IntoParams, ToSchema};

use super::{Db, Page, Paging, Scope};
use crate::{
    domain::{
        DateTime, Instant,
        bundles::Origin,
        requests::RequestId,
        values::names::{ClusterName, NamespaceName, TenantName, UserName},
    },
    error::Result,
};

#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Holding {
    pub cluster: ClusterName,
    /// Null for a ClusterRoleBinding, which holds in every namespace.
    pub namespace: Option<String>,
    pub tenant: Option<TenantName>,
    pub subject_kind: String,
    pub subject: String,
    /// A ServiceAccount's own namespace.
    pub subject_namespace: Option<String>,
    /// A ClusterRole, or `Role/name`.
    pub role: String,
    #[sqlx(json)]
    pub origin: Origin,
    /// The name of a binding that is in no namespace's bundle, or is for the whole cluster.
    pub binding: Option<String>,
    pub request: Option<RequestId>,
    #[sqlx(json)]
    pub approvers: Vec<UserName>,
    pub ends_at: Option<DateTime>,
    /// The namespace was frozen, which leaves at most `view` of the role.
    pub frozen: bool,
}

impl Holding {
    /// Whether it was past its end at that moment, and held all the same.
    pub(crate) fn is_overdue(&self, at: DateTime) -> bool {
        self.ends_at.is_some_and(|end| end <= at)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AccessFilter {
    pub tenant: Option<TenantName>,
    pub cluster: Option<ClusterName>,
    pub namespace: Option<NamespaceName>,
    /// What this person can reach, by name or through their groups.
    pub user: Option<String>,
    /// As of then. A date means the end of that day, in UTC.
    pub at: Option<Instant>,
}

/// Its parameters are named at its head.
const REVIEW: &str = include_str!("access_review.sql");

/// Bindings for a whole cluster are shown only to those who may read everything.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &AccessFilter,
    now: DateTime,
    paging: &Paging,
) -> Result<Page<Holding>> {
    let at = filter.at.map_or(now, Instant::end);
    let offset = paging.number()?.unwrap_or(0);
    let holdings = query_as(REVIEW)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(at)
        .bind(&filter.tenant)
        .bind(&filter.cluster)
        .bind(&filter.namespace)
        .bind(&filter.user)
        .bind(offset)
        .bind(paging.rows())
        .fetch_all(db)
        .await?;
    Ok(paging.page_at(holdings, offset))
}

/// The namespaces in which this person, or a group that they have been in, has ever held more than
/// `view`.
pub async fn once_written_by(db: &mut Db, user: &UserName) -> Result<Vec<(ClusterName, String)>> {
    let sql = "
        select distinct n.cluster, n.name
        from namespaces n join revisions r on r.namespace_id = n.id,
            jsonb_array_elements(r.spec->'grants') g
        where n.phase <> 'gone' and g->>'role' <> 'view' and (
            (g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $1)
            or (g->'subject'->>'kind' = 'Group' and g->'subject'->>'name' in (
                select unnest(groups) from group_history where user_name = $1)))";
    Ok(query_as(sql).bind(user).fetch_all(db).await?)
}
