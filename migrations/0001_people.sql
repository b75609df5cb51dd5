create table users (
    name text primary key,
    password_hash text,
    email text,
    groups text[] not null default '{}',
    admin boolean not null default false,
    auditor boolean not null default false,
    disabled boolean not null default false,
    automation_for text,
    created_by text not null,
    created_at timestamptz not null default now()
);
-- "Alice" must not pass for "alice" on a review page.
create unique index users_by_folded_name on users (lower(name));
create index on users (name) where disabled;
create index on users (name) where admin;
create index on users using gin (groups);

-- For the access review as of a past date.
create table group_history (
    user_name text not null references users,
    groups text[] not null,
    since timestamptz not null default clock_timestamp()
);
create index on group_history (user_name, since);

create function keep_group_history() returns trigger language plpgsql as $$
begin
    if tg_op = 'INSERT' or new.groups <> old.groups then
        insert into group_history (user_name, groups) values (new.name, new.groups);
    end if;
    return null;
end $$;
create trigger keep_group_history after insert or update of groups on users
    for each row execute function keep_group_history();

create table sessions (
    hash bytea primary key,
    user_name text not null references users,
    expires_at timestamptz not null
);
create index on sessions (user_name);

create table tokens (
    id bigint generated always as identity primary key,
    hash bytea not null unique,
    user_name text not null references users,
    name text not null,
    read_only boolean not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz not null
);
create index on tokens (user_name);

create table sign_in_failures (
    key text primary key,
    count integer not null,
    until timestamptz not null
);

create table idempotency_keys (
    user_name text not null references users,
    key text not null,
    fingerprint bytea not null,
    status smallint,
    -- Sealed, because a reply may hold a token.
    reply bytea,
    created_at timestamptz not null default now(),
    primary key (user_name, key)
);

create table tenants (
    name text primary key,
    owners text[] not null,
    members jsonb not null,
    -- The hats of owners and members.
    hats text[] not null,
    budget jsonb not null
);
create index on tenants using gin (owners);
create index on tenants using gin (hats);
alter table users add foreign key (automation_for) references tenants;

create function refuse_change() returns trigger language plpgsql as $$
begin
    raise exception '% is append-only', tg_table_name;
end $$;

create table audit (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    actor text not null,
    action text not null,
    tenant text,
    target text not null,
    before jsonb,
    after jsonb
);
create index on audit (tenant, id);
create index on audit (actor, id);
create index on audit (action, id);
create index on audit (split_part(action, '.', 1), id);
create index on audit (at);
create trigger append_only before update or delete or truncate on audit
    for each statement execute function refuse_change();
