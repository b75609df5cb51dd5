//! What a person still has after they are removed from a tenant, or from all of them.

use serde::Serialize;
use sqlx::{Result, query_as, query_scalar};
use utoipa::ToSchema;

use crate::{
    domain::{
        people::subject::Hat,
        values::names::{ClusterName, NamespaceName, TenantName, UserName},
    },
    store::Db,
};

/// A namespace in which a person's roles are revoked, and whose cluster has not confirmed that.
#[derive(Debug, Serialize, ToSchema, sqlx::FromRow)]
pub(crate) struct UnconfirmedRevocation {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
    pub roles: Vec<String>,
    /// What holds it up. Null while it is only waiting for its turn.
    pub obstacle: Option<String>,
}

/// Any revision from the last applied one on may be on the cluster, whole or in part.
pub(crate) async fn unconfirmed_revocations(
    db: &mut Db,
    user: &UserName,
) -> Result<Vec<UnconfirmedRevocation>> {
    let sql = "select n.cluster, n.name as namespace, array_agg(distinct g->>'role') as roles,
            coalesce(c.unreachable, c.paused, n.error,
                'The namespace is paused by ' || n.paused_by || '.') as obstacle
        from namespaces n
        join clusters c on c.name = n.cluster
        join revisions r on r.namespace_id = n.id and r.number >= n.applied_revision,
        jsonb_array_elements(r.spec->'grants') g
        where n.phase <> 'gone' and n.applied_revision < n.revision and not $2 = any(n.grantees)
        and g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $1
        group by n.id, c.name order by n.cluster, n.name";
    query_as(sql).bind(user).bind(Hat::user(user)).fetch_all(db).await
}

/// Whether the person has made requests of `tenant`, and is named nowhere else: in no tenant, no
/// grant, no workflow, and no pending request.
pub(crate) async fn worked_only_for(
    db: &mut Db,
    user: &UserName,
    tenant: &TenantName,
) -> Result<bool> {
    let sql = "select exists (select from requests where tenant = $2 and author = $1)
        and not exists (select from tenants where hats @> array[$3])
        and not exists (select from namespaces where phase <> 'gone' and grantees @> array[$3])
        and not exists (select from workflows, jsonb_array_elements(spec->'stages') stage
            where stage->'approvers'->'users' ? $1)
        and not exists (select from requests
            where state = 'pending' and (author = $1 or $3 = any(readers)))";
    query_scalar(sql).bind(user).bind(tenant).bind(Hat::user(user)).fetch_one(db).await
}
