-- The places that may have a holding which matches, in order. A null namespace is the whole cluster.
-- $1 whether the caller sees everything, $2 the caller's tenants, $3 the moment.
-- Filters, each of which may be null: $4 tenant, $5 cluster, $6 namespace, $7 user.
-- $8 and $9 the first place, $10 limit.
with person as (
    select 'User' as kind, $7::text as name
    union all
    select 'Group', groups_at($7, $3)
), on_clusters as (
    -- The person and their groups, as a binding would name them.
    select distinct jsonb_build_array(jsonb_build_object('kind', kind, 'name', name)) as subjects
    from (
        select p.kind, case when p.kind = 'User' then name_in_cluster(c.name, p.name)
            else (c.settings->>'group_prefix') || p.name end as name
        from person p, clusters c
        union all
        select 'Group', 'system:authenticated'
    ) named
), reached as (
    select namespace_id from review_keys
    where key = any(array(select kind || ':' || name from person))
    union all
    select n.id from on_clusters own, lateral (
        select cluster, namespace from seen_bindings where until is null and subjects @> own.subjects
        union
        select cluster, namespace from seen_bindings where until > $3 and subjects @> own.subjects
    ) b, lateral (select id from namespaces where cluster = b.cluster and name = b.namespace offset 0) n
)
(
    select distinct cluster, name as namespace from namespaces
    where (cluster, name) >= ($8, coalesce($9::text, '')) and ($9 is not null or cluster > $8)
        and (gone_at is null or gone_at > $3)
        and ($1 or id = any(array(select namespace_id from review_keys
            where key = any(array(select 'tenant:' || unnest($2::text[]))))))
        and ($4::text is null
            or id = any(array(select namespace_id from review_keys where key = 'tenant:' || $4)))
        and ($5::text is null or cluster = $5)
        and ($6::text is null or name = $6)
        and ($7 is null or id = any(array(table reached)))
    order by cluster, name limit $10
)
union all
select distinct cluster, null::text from seen_bindings
where $1 and namespace = '' and cluster >= $8 and ($5 is null or cluster = $5)
order by cluster, namespace limit $10
