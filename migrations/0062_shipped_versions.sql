-- Each guardrail, profile and default that Leasehold ships, as it was when this installation last
-- took it or passed it over. One that differs from today's is offered as an update.
create table shipped_versions (
    kind text not null,
    name text not null,
    spec jsonb not null,
    primary key (kind, name)
);
insert into shipped_versions
select 'profile', name, spec from profiles where revision = 1 and name in ('small', 'medium', 'large')
union all
select 'guardrail', name, spec from guardrails where revision = 1 and name in (
    'allowed-hostnames', 'allowed-registries', 'ingress-classes', 'no-external-ips',
    'no-load-balancers', 'no-node-ports', 'node-selectors', 'own-service-accounts',
    'pod-security-baseline', 'pod-security-restricted', 'priority-classes',
    'protect-managed-objects', 'pull-policy', 'replica-cap', 'required-labels', 'required-limits',
    'runtime-classes', 'storage-classes', 'tolerations');
