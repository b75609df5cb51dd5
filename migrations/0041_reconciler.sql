-- The admins were told that Leasehold's own webhook blocks a revocation here.
alter table namespaces add column revocation_blocked boolean not null default false;
update namespaces set revocation_blocked = true
    where error like 'Access that has ended is still in force.%';

-- The sum of a namespace's unapplied revisions, kept between the tries to apply them.
create table backlogs (
    namespace_id uuid primary key references namespaces,
    backlog jsonb not null
);

alter table installations
    -- The UID of each object that the installation owns.
    add column uids jsonb not null default '{}',
    add column paused_by text,
    -- It was installed before drift was repaired, so its edits stay until an admin decides.
    add column inherited boolean not null default true,
    -- What differs from the approved objects, and was not put back.
    add column differences jsonb not null default '[]',
    -- When its objects were last compared with the cluster's.
    add column compared_at timestamptz;
alter table installations alter column inherited set default false;
update installations set inherited = false where wanted is null or applied_revision = 0;

-- What was found changed in an operator's objects, and put back.
create table operator_drift (
    id bigint generated always as identity primary key,
    cluster text not null,
    operator text not null,
    at timestamptz not null default now(),
    found jsonb not null,
    foreign key (cluster, operator) references installations on delete cascade
);
create index on operator_drift (cluster, operator, id);
