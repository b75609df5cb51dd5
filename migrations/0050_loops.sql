-- The latest revision that takes access away. Until it is applied, the namespace goes first.
alter table namespaces add column revoking_revision integer not null default 0;

-- The advisory locks of this database, which say who is alive and who leads each cluster.
create view held_locks as
    select classid::integer as class, objid::integer as key, pid from pg_locks
    where locktype = 'advisory' and objsubid = 2 and granted
        and database = (select oid from pg_database where datname = current_database());

-- Background loops sleep until they hear of work. Triggers tell them, so no writer can forget to.
-- The message is a topic, and after a space the cluster, where it is about one.
create function announce() returns trigger language plpgsql as $$
begin
    perform pg_notify('leasehold_news', tg_argv[0]);
    return null;
end $$;

create function announce_for_cluster() returns trigger language plpgsql as $$
begin
    perform pg_notify('leasehold_news', tg_argv[0] || ' ' || new.cluster);
    return null;
end $$;

create function announce_cluster_settings() returns trigger language plpgsql as $$
begin
    perform pg_notify('leasehold_news', 'guardrails ' || new.name);
    return null;
end $$;

create trigger announce_clusters after insert or delete on clusters
    for each row execute function announce('clusters');
create trigger announce_credentials after update of credential on clusters
    for each row when (new.credential <> old.credential) execute function announce('clusters');
create trigger announce_settings after update of settings, capabilities on clusters
    for each row when (new.settings <> old.settings or new.capabilities <> old.capabilities)
    execute function announce_cluster_settings();
create trigger announce_guardrails after insert on guardrails
    for each row execute function announce('guardrails');
create trigger announce_cluster_admins after insert or update on seen_bindings
    for each row when (new.namespace = '' and new.role = 'cluster-admin')
    execute function announce_for_cluster('guardrails');

create trigger announce_operators after insert or update of due_at on installations
    for each row when (new.due_at is not null) execute function announce_for_cluster('operators');
create trigger announce_denials after insert or update of check_at, state, request, owner on denials
    for each row when (new.owner is not null or new.request is not null)
    execute function announce_for_cluster('denials');

-- The clocks look at least once a minute, so they need not hear of later times.
create trigger announce_ends after insert or update of due_at, phase on namespaces
    for each row when (new.due_at < now() + interval '5 minutes') execute function announce('ends');
create trigger announce_expiries after insert or update of expires_at on requests
    for each row when (new.state = 'pending' and new.expires_at < now() + interval '5 minutes')
    execute function announce('expiries');
create trigger announce_lapses after insert or update of lapses_at on identities
    for each row when (new.lapses_at < now() + interval '5 minutes')
    execute function announce('expiries');
create trigger announce_resolved_fixes after update of state, request on denials
    for each row when (new.state = 'resolved' and new.request is not null)
    execute function announce('expiries');

create trigger announce_stale_requests after insert on stale_requests
    for each row execute function announce('stale_requests');
create trigger announce_notices after insert on notices
    for each row execute function announce('outbox');
create trigger announce_deliveries after insert or update of state, due_at, leased_until on deliveries
    for each row when (new.state in ('pending', 'retrying')) execute function announce('outbox');
