create table settings (
    only_row boolean primary key default true check (only_row),
    value jsonb not null
);
insert into settings (value) values ('{}');

create table clusters (
    name text primary key,
    settings jsonb not null,
    endpoint jsonb not null,
    -- Sealed with the secret key.
    credential bytea not null,
    capabilities jsonb not null,
    unreachable text,
    checked_at timestamptz not null default now()
);

create table profiles (
    name text not null,
    revision integer not null,
    spec jsonb not null,
    primary key (name, revision)
);

-- No CPU limit: it throttles without protecting anyone, and a default one refuses every pod that requests more.
insert into profiles (name, revision, spec)
select name, 1, jsonb_build_object(
    'description', description,
    'quota', jsonb_build_object(
        'requests.cpu', cpu, 'requests.memory', memory, 'limits.memory', memory_limit, 'requests.storage', storage,
        'pods', pods, 'persistentvolumeclaims', claims),
    'default_requests', '{"cpu": "100m", "memory": "128Mi"}'::jsonb,
    'default_limits', jsonb_build_object('memory', default_limit),
    'allowed_labels', '["team", "environment", "cost-center"]'::jsonb,
    'allowed_annotations', '["description", "contact"]'::jsonb)
from (values
    ('small', 'A service or two, or a place to try things', '1', '2Gi', '4Gi', '10Gi', '20', '5', '512Mi'),
    ('medium', 'A team''s staging or production services', '4', '8Gi', '16Gi', '100Gi', '50', '20', '1Gi'),
    ('large', 'Databases and data pipelines', '16', '32Gi', '64Gi', '500Gi', '200', '50', '2Gi')
) as shipped (name, description, cpu, memory, memory_limit, storage, pods, claims, default_limit);

create table namespaces (
    id uuid primary key,
    cluster text not null references clusters,
    name text not null,
    tenant text not null references tenants,
    phase text not null default 'active' check (phase in ('active', 'deleting', 'gone')),
    created_at timestamptz not null,
    gone_at timestamptz,

    -- From the latest revision, for lists and timers.
    revision integer not null,
    profile text not null,
    profile_revision integer not null,
    life jsonb not null,
    grantees text[] not null,
    -- Those of the grantees whom a request gave their role.
    requested_for text[] not null,
    revised_at timestamptz not null,
    due_at timestamptz,
    -- What the latest revision asks of the budget, and the most that any has asked since the last one applied.
    claim jsonb not null,
    held jsonb not null,

    -- The reconciler has work while synced_generation is behind. A new revision and drift each raise generation.
    generation bigint not null default 1,
    drift_generation bigint not null default 0,
    synced_generation bigint not null default 0,
    synced_at timestamptz,
    applied_revision integer not null default 0,
    -- The UID of each object that Leasehold owns, by Kind/name.
    uids jsonb not null,
    attempts integer not null default 0,
    retry_at timestamptz not null default '-infinity',
    error text,
    refused boolean not null default false
);
create unique index namespaces_reserve_names on namespaces (cluster, name) where phase <> 'gone';
create index on namespaces (tenant);
create index on namespaces (name);
create index on namespaces using gin (grantees);
create index on namespaces using gin (requested_for);
create index on namespaces (due_at) where phase = 'active';
create index on namespaces (cluster, retry_at) where synced_generation < generation and phase <> 'gone';

create table revisions (
    namespace_id uuid not null references namespaces,
    number integer not null,
    spec jsonb not null,
    bundle jsonb not null,
    provenance jsonb not null,
    cause text not null,
    request bigint,
    actor text not null,
    created_at timestamptz not null,
    primary key (namespace_id, number)
);
create trigger append_only before update or delete or truncate on revisions
    for each statement execute function refuse_change();

-- What the clusters report, by the name of the namespace, so that it is already there when one is adopted.
create table seen_quotas (
    cluster text not null references clusters,
    namespace text not null,
    name text not null,
    quota jsonb not null,
    -- The larger of its cap and its use, in each resource.
    peak jsonb not null,
    primary key (cluster, namespace, name)
);

-- One row for each state that a binding has had. An empty namespace is the whole cluster.
create table seen_bindings (
    cluster text not null references clusters,
    namespace text not null,
    name text not null,
    role text not null,
    subjects jsonb not null,
    since timestamptz not null,
    until timestamptz
);
create unique index on seen_bindings (cluster, namespace, name) where until is null;
create index on seen_bindings (cluster, namespace, since);
