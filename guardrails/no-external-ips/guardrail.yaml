description: No Services with external IPs
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [services]}
  validations:
  - expression: object.spec.?externalIPs.orValue([]).all(address, oldObject != null && address in oldObject.spec.?externalIPs.orValue([]))
    message: "external IPs can take over other people's traffic: remove spec.externalIPs"
