-- The objects and copies of its profile that the cluster may hold. One stays here until it has been removed there.
alter table namespaces add column provided jsonb not null default '{}';
-- Why some of them are not as they should be, under the same keys.
alter table namespaces add column gaps jsonb not null default '{}';
create index on namespaces (cluster) where provided <> '{}' and phase <> 'gone';

create trigger announce_first_provided after insert on namespaces
    for each row when (new.provided <> '{}') execute function announce_for_cluster('provided');
create trigger announce_provided after update of provided, gaps, phase on namespaces
    for each row when (new.provided <> old.provided or new.gaps <> old.gaps
        or (new.phase <> old.phase and new.provided <> '{}'))
    execute function announce_for_cluster('provided');

-- The sources of copies that cannot be followed at present.
create table lost_sources (
    cluster text not null references clusters on delete cascade,
    kind text not null,
    namespace text not null,
    name text not null,
    problem text not null,
    since timestamptz not null default now(),
    primary key (cluster, kind, namespace, name)
);

alter table tenants add column guardrail_params jsonb not null default '{}';
