-- The other namespaces that its latest revision names, in a connection or in a grant to a ServiceAccount.
alter table namespaces add column names text[] not null default '{}';
create index on namespaces using gin (names) where names <> '{}';
update namespaces n set names = named.names
from (
    select n.id, array_agg(distinct g->'subject'->>'namespace') as names
    from namespaces n join revisions r on r.namespace_id = n.id and r.number = n.revision,
        jsonb_array_elements(r.spec->'grants') g
    where n.phase <> 'gone' and g->'subject'->>'namespace' <> n.name
    group by n.id
) named
where named.id = n.id;

-- For a request that revises several namespaces: the revision of each that is not applied yet, by its id.
alter table requests add column awaited jsonb;
create index on requests using gin (awaited) where awaited is not null and state in ('approved', 'failed');

-- Every NetworkPolicy that the clusters report, whoever made it.
create table seen_policies (
    cluster text not null references clusters on delete cascade,
    namespace text not null,
    name text not null,
    spec jsonb not null,
    primary key (cluster, namespace, name)
);

-- The guardrails that are on by default here, besides those of the first release. Only a database
-- that has never been served starts with any.
alter table settings add column default_guardrails text[] not null default '{}';
update settings set default_guardrails = '{approved-connections}' where not exists (select from guardrails);
