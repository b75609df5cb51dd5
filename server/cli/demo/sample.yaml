cluster:
  name: sandbox
  labels: {environment: demo}
  platform_namespaces: [ingress, monitoring]
  gateway: true
  gateway_lists: [storageclasses, ingressclasses, priorityclasses, customresourcedefinitions]
tenants:
- name: search
  owners: [alice]
  labels: {cost-center: discovery}
  budget: {requests.cpu: 32, requests.memory: 64Gi, requests.storage: 1Ti, namespaces: 20}
- name: payments
  owners: [bob]
  labels: {cost-center: commerce}
  budget: {requests.cpu: 24, requests.memory: 48Gi, requests.storage: 800Gi, namespaces: 15}
profiles:
  service:
    description: A service that pulls from the company's registry
    tenants: [search, payments]
    quota: {requests.cpu: 2, requests.memory: 4Gi, limits.memory: 8Gi, requests.storage: 20Gi, pods: 20}
    default_requests: {cpu: 100m, memory: 128Mi}
    default_limits: {memory: 512Mi}
    copies: [{kind: Secret, namespace: platform-shared, name: company-registry}]
    pod_defaults: {image_pull_secrets: [company-registry]}
    egress: {cidrs: [10.20.0.0/16]}
    objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: platform-facts}
      data: {tenant: "${leasehold.tenant}", domain: "${leasehold.namespace}.${leasehold.cluster}.example.com"}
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
    match: {kinds: [install, uninstall, narrow, widen, adopt, rollout]}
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
- by: alice
  approved: true
  request: {kind: namespace, tenant: search, cluster: sandbox, namespace: search-shop, profile: service,
    reason: The shop gets a search service of its own.}
- by: alice
  approved: true
  agreed_by: bob
  request: {kind: connection, tenant: search, cluster: sandbox, namespace: search-shop, to: payments-dev,
    ports: [8443], reason: Results show today's prices.}
- by: alice
  approved: true
  request: {kind: namespace, tenant: search, cluster: sandbox, namespace: search-pr-42, profile: preview,
    reason: Try the new ranking before it is merged.}
- by: alice
  approved: true
  request: {kind: namespace, tenant: search, cluster: sandbox, namespace: search-archive, profile: small,
    reason: The old index must stay readable during the move.}
- by: alice
  approved: true
  request: {kind: access, tenant: search, cluster: sandbox, namespace: search-shop,
    subject: {kind: ServiceAccount, name: weekly-report}, role: view, reason: A script counts the shop's pods.}
past:
  prices:
    hourly: {requests.cpu: "0.032", requests.memory: "0.0043", requests.storage: "0.00011"}
  peaks:
    search-dev: {requests.cpu: 900m, requests.memory: 1200Mi, pods: 3}
    search-prod: {requests.cpu: 3, requests.memory: 4Gi, requests.storage: 70Gi, pods: 4}
    search-shop: {requests.cpu: 400m, requests.memory: 768Mi, requests.storage: 2Gi, pods: 2}
    search-archive: {requests.storage: 8Gi}
    payments-dev: {requests.cpu: 600m, requests.memory: 1Gi, pods: 3}
  calls:
    "system:serviceaccount:cache-system:cache-operator":
    - [cache.example.com, caches]
    - [apps, statefulsets]
    - ["", services]
    - ["", configmaps]
    - ["", pods]
