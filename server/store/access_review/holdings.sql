-- Who held which role in some places at one moment.
-- $1 whether the caller sees everything, $2 the caller's tenants, $3 the moment.
-- Filters, each of which may be null: $4 tenant, $5 cluster, $6 namespace, $7 user.
-- $8 and $9 the clusters and the namespaces of some places. A null namespace is the whole cluster.
with states as not materialized (
    -- Each namespace as it was then.
    select n.id, n.cluster, n.name, n.applied_revision, n.synced_at,
        r.spec->>'tenant' as tenant, r.spec, r.bundle,
        (r.spec->'life'->'ended' = 'true' or r.spec->'life'->>'deletes_at' is not null) as frozen
    from namespaces n, lateral (
        select spec, bundle from revisions
        where namespace_id = n.id and created_at <= $3 order by number desc limit 1
    ) r
    where n.gone_at is null or n.gone_at > $3
), asked as (
    select * from unnest($8::text[], $9::text[]) as place (cluster, namespace)
), places as materialized (
    select s.* from asked, lateral (
        select * from states where cluster = asked.cluster and name = asked.namespace offset 0
    ) s
    where ($1 or (s.tenant = any($2) and not exists (
            select from former_tenants where name = s.tenant and deleted_at > $3)))
        and ($4::text is null or s.tenant = $4)
), whole_clusters as materialized (
    -- Under a filter, only those that have a namespace which matches it.
    select cluster from asked
    where $1 and namespace is null and ($5::text is null or cluster = $5)
        and (($4 is null and $6::text is null) or exists (
            select from states s
            where s.cluster = asked.cluster and ($6 is null or s.name = $6)
                and ($4 is null or (s.tenant = $4 and s.id = any(array(
                    select namespace_id from review_keys where key = 'tenant:' || $4))))))
), person as (
    select groups_at($7, $3) as group_name
), seen as (
    -- What the clusters reported: in a namespace, the bindings that its bundle lacks,
    select p.cluster, p.name as namespace, p.tenant, p.frozen, b.name, b.role, b.subjects,
        b.since, b.until, 'RoleBinding/' || b.name as key, array[p.id] as homes,
        'foreign' as origin
    from places p, lateral (
        select * from seen_bindings where cluster = p.cluster and namespace = p.name offset 0
    ) b
    where b.since <= $3 and (b.until is null or b.until > $3)
        and not p.bundle ? ('RoleBinding/' || b.name)
    union all
    -- and all those for a whole cluster.
    select b.cluster, null, null, false, b.name, b.role, b.subjects, b.since, b.until,
        'ClusterRoleBinding/' || b.name, once.homes,
        case
            when exists (
                select from states s
                where s.id = any(once.homes) and s.cluster = b.cluster
                    and s.bundle ? ('ClusterRoleBinding/' || b.name)
            ) then 'request'
            when exists (
                select from installations i
                where i.cluster = b.cluster and i.objects @> jsonb_build_array(
                    jsonb_build_object('kind', 'ClusterRoleBinding', 'name', b.name))
            ) then 'operator'
            when b.subjects->0->>'name' in ('system:leasehold:provider', 'leasehold:provider')
                and jsonb_array_length(b.subjects) = 1 and b.name = b.role
                and b.name like 'leasehold.%.provider' then 'profile'
            else 'foreign'
        end
    from seen_bindings b, lateral (
        select array(select namespace_id from review_keys
            where key = 'ClusterRoleBinding/' || b.name) as homes
    ) once
    where b.namespace = '' and b.cluster = any(array(table whole_clusters))
        and b.since <= $3 and (b.until is null or b.until > $3)
), found as (
    -- A binding that has left a bundle is Leasehold's own, and overdue, for as long as it stays.
    -- One that is made under that name after its removal was applied and reported is foreign.
    select seen.*, ended.at as ended_at
    from seen left join lateral (
        select least(later.created_at, (
            select max(coalesce((g->>'ends_at')::timestamptz, 'infinity'))
            from jsonb_array_elements(holding.spec->'grants') g
            where g->>'bound_as' = seen.subjects->0->>'name'
                and seen.role in (g->>'role', 'Role/' || (g->>'role'))
        )) as at
        from namespaces p
            join revisions holding on holding.namespace_id = p.id
            join revisions later on later.namespace_id = p.id and later.number = holding.number + 1
        where seen.origin = 'foreign' and starts_with(seen.name, 'leasehold-')
            and p.id = any(seen.homes) and p.cluster = seen.cluster
            and (p.gone_at is null or p.gone_at > $3)
            and holding.bundle ? seen.key and later.created_at <= $3
            and (seen.since <= later.created_at or p.applied_revision < later.number
                or coalesce(seen.until, $3) < later.created_at + interval '10 seconds'
                or (seen.until is null and p.synced_at > $3 - interval '5 seconds'))
        order by later.number desc limit 1
    ) ended on true
)
select * from (
    -- Leasehold's grants,
    select p.cluster, p.name as namespace, p.tenant, p.frozen,
        g->'subject'->>'kind' as subject_kind,
        g->'subject'->>'name' as subject,
        case when g->'subject'->>'kind' = 'ServiceAccount'
            then coalesce(g->'subject'->>'namespace', p.name) end as subject_namespace,
        g->>'role' as role, g->'origin' as origin, null as binding,
        (g->>'request')::bigint as request, g->'approvers' as approvers,
        (g->>'ends_at')::timestamptz as ends_at
    from places p, jsonb_array_elements(p.spec->'grants') g
    where $7::text is null
        or (g->'subject'->>'kind' = 'User' and g->'subject'->>'name' = $7)
        or (g->'subject'->>'kind' = 'Group'
            and g->'subject'->>'name' in (select group_name from person))
    union all
    -- the operators that it has granted,
    select p.cluster, p.name, p.tenant, false, 'ServiceAccount', b->>'account', b->>'namespace',
        b->>'role', '"operator"'::jsonb, null, (o.value->>'request')::bigint, o.value->'approvers',
        null
    from places p, jsonb_each(p.spec->'operators') o,
        jsonb_array_elements(o.value->'offer'->'bindings') b
    where $7::text is null
    union all
    -- the connections that it lets in,
    select p.cluster, p.name, p.tenant, false, 'Namespace', c->'from'->>'namespace', null,
        'connect on TCP ' || btrim(c->>'ports', '[]'), '"request"'::jsonb, null,
        (c->>'request')::bigint, c->'approvers', (c->>'ends_at')::timestamptz
    from places p, jsonb_array_elements(p.spec->'connections') c
    where $7::text is null and c->'to'->>'namespace' = p.name
    union all
    -- and each subject of the bindings that were found.
    select f.cluster, f.namespace, f.tenant, f.frozen, s->>'kind', s->>'name',
        case when s->>'kind' = 'ServiceAccount' then coalesce(s->>'namespace', f.namespace) end,
        f.role, to_jsonb(case when f.ended_at is null then f.origin else 'request' end), f.name,
        null, '[]'::jsonb, f.ended_at
    from found f left join clusters c on c.name = f.cluster, jsonb_array_elements(f.subjects) s
    where $7::text is null
        or (s->>'kind' = 'User' and s->>'name' = name_in_cluster(c.name, $7))
        or (s->>'kind' = 'Group' and (s->>'name' = 'system:authenticated'
            or s->>'name' in (select (c.settings->>'group_prefix') || group_name from person)))
) holdings
order by cluster, namespace, binding nulls first, subject_kind desc, subject, role, origin,
    request
