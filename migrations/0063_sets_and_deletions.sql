-- A namespace's record outlives its tenant, and a pipeline's account has none.
alter table namespaces drop constraint namespaces_tenant_fkey;
alter table users drop constraint users_automation_for_fkey;

-- Whoever gets the name next reads nothing from before this.
create table former_tenants (
    name text primary key,
    deleted_at timestamptz not null,
    last_audit bigint not null
);

-- What each account's named sets of files have made, and so may prune.
create table set_members (
    account text not null references users on delete cascade,
    kind text not null,
    name text not null,
    set_name text not null,
    -- The request that makes it, where it takes one.
    request bigint references requests,
    primary key (account, kind, name)
);

-- What is made under the same name later is not the set's.
create function leave_sets() returns trigger language plpgsql as $$
begin
    delete from set_members where kind = tg_argv[0] and name = old.name;
    return null;
end $$;
create trigger leave_sets after delete on tenants for each row execute function leave_sets('Tenant');
create trigger leave_sets after delete on profiles for each row execute function leave_sets('Profile');
create trigger leave_sets after delete on workflows for each row execute function leave_sets('Workflow');
create trigger leave_sets after delete on channels for each row execute function leave_sets('Channel');
