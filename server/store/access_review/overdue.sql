-- The grants, exceptions and connections that are past their end, and may still be on the cluster.
-- $1 whether the caller sees everything, $2 the caller's tenants, $3 the present moment.
with behind as (
    -- An end has not been written as a revision yet, or a revision has not been applied.
    select id, cluster, name, tenant, revision, applied_revision
    from namespaces
    where phase <> 'gone' and ($1 or tenant = any($2))
        and ((phase = 'active' and due_at <= $3) or applied_revision < revision)
), unsettled as materialized (
    -- The revisions that the cluster may hold parts of. One whose successor only adds rights has
    -- none that the successor lacks, and is not read.
    select n.*, r.number, r.created_at, next.created_at as replaced_at,
        r.spec->'grants' as grants, r.spec->'guarding'->'exceptions' as exceptions,
        r.spec->'connections' as connections, r.spec->'life' as life
    from behind n
        join revisions r on r.namespace_id = n.id
            and r.number between n.applied_revision and n.revision
        left join revisions next on next.namespace_id = n.id and next.number = r.number + 1
        left join requests asked on asked.id = next.request
    where r.number = n.applied_revision or asked.kind is null
        or asked.kind not in ('access', 'permission', 'exception', 'quota')
), held as (
    -- Each right in each of them, and when it ends there. A frozen namespace leaves only `view`.
    select u.cluster, u.name, u.tenant, u.created_at, u.number = u.applied_revision as applied,
        g->'subject' as subject, g->>'bound_as' as bound_as,
        case when state.frozen then 'view' else g->>'role' end as role, null as guardrail,
        coalesce(g->'extra'->'cluster_wide' = 'true', false) as cluster_wide,
        least((g->>'ends_at')::timestamptz, u.replaced_at,
            case when not state.frozen and g->>'role' <> 'view'
                then (u.life->>'ends_at')::timestamptz end) as ends_at
    from unsettled u, jsonb_array_elements(u.grants) g,
        lateral (
            select u.life->'ended' = 'true' or u.life->>'deletes_at' is not null as frozen
        ) state
    where u.life->'let_go' <> 'true'
        and (not state.frozen or g->>'role' in ('admin', 'edit', 'view'))
    union all
    select u.cluster, u.name, u.tenant, u.created_at, u.number = u.applied_revision,
        null, null, null, e->>'guardrail', false, least((e->>'ends_at')::timestamptz, u.replaced_at)
    from unsettled u, jsonb_array_elements(u.exceptions) e
    union all
    select u.cluster, u.name, u.tenant, u.created_at, u.number = u.applied_revision,
        null, null, 'connection:' || (c->'from'->>'namespace') || ':' || (c->>'request'), null,
        false, least((c->>'ends_at')::timestamptz, u.replaced_at)
    from unsettled u, jsonb_array_elements(u.connections) c
    where c->'to'->>'namespace' = u.name
), ended as (
    select cluster, name, tenant, subject, bound_as, role, guardrail, cluster_wide,
        bool_or(applied) as applied, min(created_at) as held_at, max(ends_at) as ended_at
    from held
    group by cluster, name, tenant, subject, bound_as, role, guardrail, cluster_wide
    having every(ends_at is not null and ends_at <= $3)
)
-- What the watch saw of a grant's binding decides. Without that, the last applied revision does.
select e.cluster, e.name as namespace, e.tenant, e.subject, e.role, e.guardrail, e.ended_at
from ended e
where coalesce((
    select bool_or(b.until is null) from seen_bindings b
    where b.cluster = e.cluster and b.namespace = case when e.cluster_wide then '' else e.name end
        and starts_with(b.name, 'leasehold-') and b.role in (e.role, 'Role/' || e.role)
        and b.subjects @> jsonb_build_array(jsonb_strip_nulls(jsonb_build_object(
            'kind', e.subject->'kind', 'name', e.bound_as, 'namespace', e.subject->'namespace')))
        and (b.until is null or b.until > e.held_at)
), e.applied)
order by e.ended_at, e.cluster, e.name, e.bound_as, e.role, e.guardrail
