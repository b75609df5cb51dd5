description: No Services of type NodePort
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [services]}
  validations:
  - expression: object.spec.type != 'NodePort' || (oldObject != null && object.spec == oldObject.spec)
    message: "a NodePort opens a port on every node: use type ClusterIP, with an Ingress"
