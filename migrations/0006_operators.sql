-- One row for each upload of an operator's manifest.
create table operators (
    name text not null,
    version integer not null,
    uploaded_by text not null,
    uploaded_at timestamptz not null,
    about jsonb not null,
    analysis jsonb not null,
    -- The narrowed objects, sealed with the secret key because they may hold Secrets.
    template bytea not null,
    primary key (name, version)
);

create table installations (
    cluster text not null references clusters,
    operator text not null,
    -- Null once its removal is approved.
    wanted jsonb,
    revision integer not null,

    applied_revision integer not null default 0,
    -- Each object that the cluster may hold, so that none is left behind.
    objects jsonb not null default '[]',
    watched text[] not null default '{}',
    answers jsonb not null default '[]',
    checked_at timestamptz,
    -- Work is due from then. Null while there is none.
    due_at timestamptz,
    attempts integer not null default 0,
    error text,
    primary key (cluster, operator)
);

-- An operator watches a namespace only while it is in both: granted in the latest revision, and bound on the cluster.
alter table namespaces
    add column operators text[] not null default '{}',
    add column bound_operators text[] not null default '{}';
create index on namespaces using gin (operators);
