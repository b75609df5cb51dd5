create table notices (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    topic text not null,
    -- Null for a test.
    tenant text,
    title text not null,
    text text not null,
    path text not null,
    data jsonb not null,
    audience text[] not null,
    excepted text[] not null,
    -- Its deliveries have been made out.
    addressed boolean not null default false
);
create index on notices (id) where not addressed;
create index on notices (at);

create table channels (
    name text primary key,
    kind text not null,
    -- Empty means all.
    topics text[] not null,
    tenants text[] not null,
    sealed_url bytea not null,
    sealed_secret bytea
);

create table deliveries (
    -- Receivers tell repeats by it, so it is unique beyond this database.
    id uuid primary key default gen_random_uuid(),
    position bigint generated always as identity unique,
    notice_id bigint not null references notices on delete cascade,
    channel text references channels on delete cascade,
    recipient text references users,
    state text not null default 'pending',
    attempts integer not null default 0,
    due_at timestamptz not null default now(),
    leased_until timestamptz,
    tried_at timestamptz,
    error text,
    check ((channel is null) <> (recipient is null))
);
create index on deliveries (notice_id);
create index on deliveries (channel, position);
create index on deliveries (coalesce(channel, ''), due_at, position) where state in ('pending', 'retrying');
create index on deliveries (state, position) where state <> 'delivered';
