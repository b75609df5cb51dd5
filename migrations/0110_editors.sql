-- Workflows keep their revisions, as guardrails and profiles do.
create table workflow_revisions (
    name text not null references workflows on delete cascade,
    revision integer not null,
    spec jsonb not null,
    saved_by text,
    saved_at timestamptz,
    primary key (name, revision)
);

-- The audit trail has each earlier save. Those before a deletion were of another workflow.
insert into workflow_revisions
select w.name, row_number() over (partition by w.name order by a.id), a.after - 'name', a.actor, a.at
from workflows w join audit a on a.action = 'workflow.changed' and a.target = w.name
where jsonb_typeof(a.after) = 'object' and not exists (
    select from audit later where later.action = 'workflow.deleted' and later.target = w.name and later.id > a.id);

insert into workflow_revisions (name, revision, spec)
select w.name, coalesce(latest.revision, 0) + 1, w.spec
from workflows w left join lateral (
    select revision, spec from workflow_revisions where name = w.name order by revision desc limit 1
) latest on true
where latest.spec is distinct from w.spec;

-- The UID of kube-system. It is null until the cluster's credential is next given.
alter table clusters add column uid text;

-- How an operator was narrowed. It is null for a version that was uploaded before.
alter table operators add column options jsonb;

-- The last word of `eu-1/search-dev` or `request 12`, by which people look for it.
create function last_word(target text) returns text language sql immutable as $$
    select lower(split_part(replace(target, ' ', '/'), '/', -1))
$$;
create index on audit (last_word(target), id);
create index on audit (split_part(action, '.', 2), id);

-- The groups that a person was in at a moment.
create function groups_at(person text, moment timestamptz) returns setof text language sql stable rows 5 as $$
    select unnest(groups) from (
        select groups from group_history where user_name = person and since <= moment order by since desc limit 1
    ) latest
$$;
