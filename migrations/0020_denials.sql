-- One row for each cause and workload. Rows are written under their cluster's lock.
create table denials (
    id bigserial primary key,
    cluster text not null references clusters,
    -- Null outside the managed namespaces, where only admins and auditors see it.
    namespace_id uuid references namespaces,
    namespace text,
    fingerprint text not null,
    outcome text not null,
    cause jsonb not null,
    rule text not null,
    message text not null,
    actor text,
    workload text,
    owner text,
    traced boolean not null,
    need jsonb,
    by_events bigint not null,
    by_audit bigint not null,
    by_webhook bigint not null,
    by_paste bigint not null,
    first_seen timestamptz not null,
    last_seen timestamptz not null,
    state text not null,
    resolved_at timestamptz,
    reopened integer not null,
    request bigint references requests,
    -- By this clock and not the source's, for retention.
    created_at timestamptz not null default now(),
    heard_at timestamptz not null default now(),

    -- When its owner is next looked at, the namespace's revision at the last look, and how often it is still woken.
    check_at timestamptz not null default now(),
    revision integer,
    retries integer not null default 0
) with (fillfactor = 60);
create index on denials (cluster, fingerprint);
create index on denials (namespace_id);
create index on denials (request) where request is not null;

create table denial_hours (
    denial bigint not null references denials on delete cascade,
    -- Since 1970.
    hour bigint not null,
    source text not null,
    count bigint not null,
    primary key (denial, hour, source)
) with (fillfactor = 70);

-- How far each Event has been counted, for as long as the cluster has it.
create table counted_events (
    cluster text not null references clusters,
    uid text not null,
    count integer not null,
    seen_at timestamptz not null default now(),
    primary key (cluster, uid)
);

-- The latest audit events that were counted, eight bytes for each.
create table counted_audit (
    cluster text not null references clusters,
    position bigserial,
    ids bytea not null,
    newest timestamptz not null,
    received_at timestamptz not null default now(),
    primary key (cluster, position)
);
alter table counted_audit alter ids set storage external;

create table audit_feeds (
    cluster text primary key references clusters,
    token_hash bytea,
    token_created_at timestamptz,
    received_at timestamptz,
    -- Events before this may have been counted and forgotten.
    floor timestamptz not null default 'epoch'
);
