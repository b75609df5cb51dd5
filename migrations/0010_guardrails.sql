-- Tells one record's policies, webhooks and namespaces from those of any other on the same cluster.
alter table clusters add column id text not null unique default left(md5(gen_random_uuid()::text), 12);
-- How its guardrails were last found.
alter table clusters add column guardrails jsonb not null default '{}';

create table guardrails (
    name text not null,
    revision integer not null,
    spec jsonb not null,
    primary key (name, revision)
);
create trigger append_only before update or delete or truncate on guardrails
    for each statement execute function refuse_change();

-- What signs the webhooks' certificates. API servers trust every one that has not expired.
create table authorities (
    name text primary key,
    certificate text not null,
    -- Sealed with the secret key.
    key bytea not null,
    expires_at timestamptz not null
);
