create table workflows (
    name text primary key,
    spec jsonb not null
);

create table requests (
    id bigint generated always as identity primary key,
    -- Not a reference: the kind "tenant" names one that does not exist yet.
    tenant text not null,
    kind text not null,
    cluster text,
    namespace text,
    author text not null,
    draft jsonb not null,
    terms jsonb not null,
    survey jsonb,
    review jsonb not null,
    state text not null,
    -- While pending: why it cannot be approved. Afterwards: why it is not applied.
    problem text,
    namespace_id uuid references namespaces,
    revision integer,
    -- Hats, from the review: who may see it beyond its tenant, whose word is awaited, and whose does not count.
    readers text[] not null,
    waiting text[] not null,
    barred text[] not null,
    created_at timestamptz not null,
    expires_at timestamptz not null,
    -- What a search looks in.
    words text not null generated always as (lower(
        tenant || ' ' || kind || ' ' || author || ' ' || coalesce(cluster, '') || ' ' || coalesce(namespace, '')
        || ' ' || (terms->>'summary') || ' ' || (draft->>'reason'))) stored
);
create index on requests (tenant, id);
create index on requests (state, id);
create index on requests (namespace, id);
create index on requests (author, id) where state = 'pending';
create index on requests (expires_at) where state = 'pending';
create index on requests (namespace_id) where state in ('approved', 'failed');

-- A request under each hat that may see it, and under tenant:NAME, so that anyone's latest come straight from an index.
create table request_readers (
    hat text not null,
    request bigint not null references requests,
    primary key (hat, request)
);

create function keep_request_readers() returns trigger language plpgsql as $$
begin
    if tg_op = 'UPDATE' then
        delete from request_readers where request = new.id and hat = any(old.readers) and hat <> all(new.readers);
    elsif new.kind <> 'tenant' then
        insert into request_readers values ('tenant:' || new.tenant, new.id);
    end if;
    insert into request_readers select unnest(new.readers), new.id on conflict do nothing;
    return null;
end $$;
create trigger keep_request_readers after insert or update of readers on requests
    for each row execute function keep_request_readers();

create table request_events (
    id bigint generated always as identity primary key,
    request bigint not null references requests,
    at timestamptz not null default clock_timestamp(),
    actor text not null,
    act text not null,
    comment text
);
create index on request_events (request, id);
