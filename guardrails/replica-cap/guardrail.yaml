description: A workload runs at most so many pods, also when it is scaled
params:
  max: 10
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [replicationcontrollers, replicationcontrollers/scale]}
    - apiGroups: [apps]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [deployments, deployments/scale, statefulsets, statefulsets/scale, replicasets, replicasets/scale]
    - {apiGroups: [batch], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
  variables:
  - name: counts
    expression: >-
      [object, oldObject].map(o, o == null ? 0
      : int(o.?spec.?replicas.or(o.?spec.?parallelism).or(o.?spec.?jobTemplate.?spec.?parallelism).orValue(0)))
  validations:
  - expression: variables.counts[0] <= params.max || variables.counts[0] <= variables.counts[1]
    messageExpression: "string(variables.counts[0]) + ' replicas are too many: use at most ' + string(params.max)"
