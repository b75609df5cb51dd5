apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: solar}
spec:
  cordoned: false
  preventDeletion: true
  owners:
  - {kind: User, name: alice, clusterRoles: [admin, capsule-namespace-deleter]}
  - {kind: Group, name: solar-devs}
  - {kind: ServiceAccount, name: "system:serviceaccount:argocd:deployer"}
  additionalRoleBindings:
  - clusterRoleName: view
    subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: support}]
  namespaceOptions:
    quota: 3
    forbiddenLabels: {}
    additionalMetadata:
      labels: {cost-center: "4711", pod-security.kubernetes.io/enforce: restricted}
  resourceQuotas:
    scope: Namespace
    items:
    - hard: {cpu: "4", memory: 8Gi}
    - hard: {requests.cpu: 2, pods: "10"}
    - {hard: {pods: "1"}, scopes: [BestEffort]}
  limitRanges:
    items:
    - limits:
      - {type: Container, defaultRequest: {cpu: 100m, memory: 64Mi}, max: {memory: 1Gi}, min: {cpu: 10m}}
      - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
  nodeSelector: {pool: solar}
  storageClasses: {allowed: [fast], allowedRegex: "^ceph-.*$"}
  containerRegistries: {allowed: [registry.example.com]}
  ingressOptions: {hostnameCollisionScope: Disabled}
  serviceOptions:
    allowedServices: {nodePort: false, loadBalancer: false, externalName: true}
  networkPolicies: {}
status:
  namespaces: [solar-dev, solar-prod]
