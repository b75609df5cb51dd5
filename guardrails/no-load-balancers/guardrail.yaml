description: No Services of type LoadBalancer
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [services]}
  validations:
  - expression: object.spec.type != 'LoadBalancer' || (oldObject != null && object.spec == oldObject.spec)
    message: "load balancers are not allowed: use type ClusterIP, with an Ingress"
