//! Who holds which role where: Leasehold's grants from the revisions, and other bindings as they
//! were seen.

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
    /// The name of a binding that Leasehold did not make.
    pub binding: Option<String>,
    pub request: Option<RequestId>,
    #[sqlx(json)]
    pub approvers: Vec<UserName>,
    pub ends_at: Option<DateTime>,
    /// The namespace was frozen, which leaves at most `view` of the role.
    pub frozen: bool,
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

const REVIEW: &str = "
    with places as (
        select n.cluster, n.name, r.spec->>'tenant' as tenant, r.spec, r.bundle,
            (r.spec->'life'->'ended' = 'true' or r.spec->'life'->>'deletes_at' is not null) as frozen
        from namespaces n, lateral (select spec, bundle from revisions
            where namespace_id = n.id and created_at <= $3 order by number desc limit 1) r
        where (n.gone_at is null or n.gone_at > $3) and ($1 or r.spec->>'tenant' = any($2))
        and ($4::text is null or r.spec->>'tenant' = $4) and ($5::text is null or n.cluster = $5)
        and ($6::text is null or n.name = $6)
    ), person as (
        select unnest(groups) as group_name from (select groups from group_history
            where user_name = $7 and since <= $3 order by since desc limit 1) latest
    ), found as (
        select p.cluster, p.name as namespace, p.tenant, p.frozen, b.name, b.role, b.subjects, 'foreign' as origin
        from places p join seen_bindings b on b.cluster = p.cluster and b.namespace = p.name
        where b.since <= $3 and (b.until is null or b.until > $3) and not p.bundle ? ('RoleBinding/' || b.name)
        union all
        select b.cluster, null, null, false, b.name, b.role, b.subjects, case
            when exists (select from places p where p.cluster = b.cluster and p.bundle ? ('ClusterRoleBinding/' || b.name))
                then 'request'
            when exists (select from installations i where i.cluster = b.cluster
                and i.objects @> jsonb_build_array(jsonb_build_object('kind', 'ClusterRoleBinding', 'name', b.name)))
                then 'operator'
            else 'foreign' end
        from seen_bindings b
        where $1 and b.namespace = '' and b.since <= $3 and (b.until is null or b.until > $3)
        and ($5::text is null or b.cluster = $5)
        and (($4::text is null and $6::text is null) or b.cluster in (select cluster from places))
    )
    select * from (
        select p.cluster, p.name as namespace, p.tenant, p.frozen, g->'subject'->>'kind' as subject_kind,
            g->'subject'->>'name' as subject,
            case when g->'subject'->>'kind' = 'ServiceAccount' then coalesce(g->'subject'->>'namespace', p.name) end
                as subject_namespace,
            g->>'role' as role, g->'origin' as origin, null as binding, (g->>'request')::bigint as request,
            g->'approvers' as approvers, (g->>'ends_at')::timestamptz as ends_at
        from places p, jsonb_array_elements(p.spec->'grants') g
        where $7::text is null or (g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $7)
            or (g->'subject'->>'kind' = 'Group' and g->'subject'->>'name' in (select group_name from person))
        union all
        select p.cluster, p.name, p.tenant, false, 'ServiceAccount', b->>'account', b->>'namespace', b->>'role',
            '\"operator\"'::jsonb, null, (o.value->>'request')::bigint, o.value->'approvers', null
        from places p, jsonb_each(p.spec->'operators') o, jsonb_array_elements(o.value->'offer'->'bindings') b
        where $7::text is null
        union all
        select f.cluster, f.namespace, f.tenant, f.frozen, s->>'kind', s->>'name',
            case when s->>'kind' = 'ServiceAccount' then coalesce(s->>'namespace', f.namespace) end,
            f.role, to_jsonb(f.origin), f.name, null, '[]'::jsonb, null
        from found f left join clusters c on c.name = f.cluster, jsonb_array_elements(f.subjects) s
        where $7::text is null or (s->>'kind' = 'User' and s->>'name' = (c.settings->>'user_prefix') || $7)
            or (s->>'kind' = 'Group' and (s->>'name' = 'system:authenticated'
                or s->>'name' in (select (c.settings->>'group_prefix') || group_name from person)))
    ) holdings order by cluster, namespace, binding nulls first, subject_kind desc, subject, role, origin offset $8 limit $9";

/// Bindings for a whole cluster are shown only to those who may read everything.
pub async fn list(
    db: &mut Db,
    scope: &Scope,
    filter: &AccessFilter,
    now: DateTime,
    paging: &Paging,
) -> Result<Page<Holding>> {
    let (at, offset) = (filter.at.map_or(now, Instant::end), paging.number()?.unwrap_or(0));
    let select = query_as(REVIEW)
        .bind(scope.everything())
        .bind(scope.tenants())
        .bind(at)
        .bind(&filter.tenant);
    let select = select
        .bind(&filter.cluster)
        .bind(&filter.namespace)
        .bind(&filter.user)
        .bind(offset)
        .bind(paging.rows());
    Ok(paging.page_at(select.fetch_all(db).await?, offset))
}

/// The namespaces in which this person, or a group that they have been in, has ever held more than
/// `view`.
pub async fn once_written_by(db: &mut Db, user: &UserName) -> Result<Vec<(ClusterName, String)>> {
    let sql = "select distinct n.cluster, n.name from namespaces n join revisions r on r.namespace_id = n.id,
        jsonb_array_elements(r.spec->'grants') g where n.phase <> 'gone' and g->>'role' <> 'view'
        and ((g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $1) or (g->'subject'->>'kind' = 'Group'
            and g->'subject'->>'name' in (select unnest(groups) from group_history where user_name = $1)))";
    Ok(query_as(sql).bind(user).fetch_all(db).await?)
}
