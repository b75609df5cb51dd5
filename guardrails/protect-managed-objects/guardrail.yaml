description: Tenants cannot change, delete or imitate Leasehold's objects
exempt_platform: true
policy:
  matchConstraints:
    objectSelector: {matchLabels: {app.kubernetes.io/managed-by: leasehold}}
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [resourcequotas, limitranges]}
    - {apiGroups: [networking.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [networkpolicies]}
    - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [roles, rolebindings]}
  validations:
  - expression: "false"
    message: "this object is managed by Leasehold: change it with a request there"
