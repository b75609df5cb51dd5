cluster:
  name: sandbox
  labels: {environment: demo}
  platform_namespaces: [ingress, monitoring]
tenants:
- name: search
  owners: [alice]
  budget: {requests.cpu: 32, requests.memory: 64Gi, requests.storage: 1Ti, namespaces: 20}
- name: payments
  owners: [bob]
  budget: {requests.cpu: 24, requests.memory: 48Gi, requests.storage: 800Gi, namespaces: 15}
workflows:
  # Ranks below any workflow that a user adds without a priority.
  view-access:
    priority: -1
    match: {kinds: [access]}
    when: request.role == 'view' && has(request.expires_in_seconds) && request.expires_in_seconds <= 3600 && !author.owner
    stages:
    - {name: Owner or admin, approvers: {tenant_owners: true, admins: true}}
  # The demo has one admin, who could otherwise approve no request of their own.
  one-admin:
    priority: -1
    match: {kinds: [install, uninstall, adopt]}
    allow_self_approval: true
    stages:
    - {name: Admin, approvers: {admins: true}}
requests:
- by: alice
  approved: true
  request: {kind: namespace, tenant: search, cluster: sandbox, namespace: search-dev, profile: small,
    labels: {environment: dev}, reason: A place to try the new indexer.}
- by: alice
  approved: true
  request: {kind: namespace, tenant: search, cluster: sandbox, namespace: search-prod, profile: medium,
    labels: {environment: prod}, reason: The query service goes live.}
- by: bob
  approved: true
  request: {kind: namespace, tenant: payments, cluster: sandbox, namespace: payments-dev, profile: small,
    expires_in: 90d, reason: Checkout experiments for this quarter.}
- by: bob
  request: {kind: namespace, tenant: payments, cluster: sandbox, namespace: payments-ledger, profile: medium,
    quota: {requests.storage: 200Gi}, reason: The ledger needs a home apart from checkout.}
- by: alice
  request: {kind: quota, tenant: search, cluster: sandbox, namespace: search-prod,
    quota: {requests.cpu: 6, requests.memory: 12Gi}, reason: Traffic doubles in the sale week.}
- by: alice
  request: {kind: access, tenant: search, cluster: sandbox, namespace: search-prod,
    subject: {kind: Group, name: on-call}, role: edit, expires_in: 8h, reason: Cover for tonight's reindex.}
- by: admin
  approved: true
  request: {kind: install, cluster: sandbox, operator: cache, reason: Several teams want a cache of their own.}
- by: alice
  approved: true
  request: {kind: operator, tenant: search, cluster: sandbox, namespace: search-prod, operator: cache,
    reason: Query results are worth keeping.}
