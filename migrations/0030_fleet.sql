-- Why Leasehold writes nothing to it. Set when the cluster is ahead of this database.
alter table clusters add column paused text;
-- Raised when an admin resumes it. What was applied in an earlier epoch is known to be overruled.
alter table clusters add column epoch bigint not null default 0;
-- What its nodes can give to pods.
alter table clusters add column capacity jsonb not null default '{}';
-- The sums over its namespaces, as of its last check.
alter table clusters add column tally jsonb not null default '{}';

-- A namespace's record, and who had access to it, outlive a cluster that is removed. The rest goes with it.
alter table namespaces drop constraint namespaces_cluster_fkey;
alter table seen_bindings drop constraint seen_bindings_cluster_fkey;
do $$
declare
    child text;
begin
    foreach child in array array['seen_quotas', 'installations', 'denials', 'counted_events', 'counted_audit', 'audit_feeds'] loop
        execute format('alter table %I drop constraint %I, add foreign key (cluster) references clusters on delete cascade',
            child, child || '_cluster_fkey');
    end loop;
end $$;

alter table namespaces add column paused_by text;
-- Until then its repairs are slowed, because something keeps undoing them.
alter table namespaces add column contested_until timestamptz;
create index on namespaces (cluster, name) where phase <> 'gone' and (applied_revision < revision or error is not null
    or paused_by is not null or phase = 'deleting' or contested_until is not null);

-- What was found changed, and put back.
create table drift (
    id bigint generated always as identity primary key,
    namespace_id uuid not null references namespaces,
    at timestamptz not null default now(),
    found jsonb not null
);
create index on drift (namespace_id, id);
