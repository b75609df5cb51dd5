# What every guardrail about pods starts from. A guardrail's own conditions and variables follow these.
matchConstraints:
  resourceRules:
  - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers, replicationcontrollers]}
  - {apiGroups: [apps], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets, replicasets]}
  - {apiGroups: [batch], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
matchConditions:
# What predates a guardrail can still be scaled, relabelled and deleted.
- name: pod-is-new-or-changed
  expression: >-
    oldObject == null || (request.kind.kind == 'Pod'
    ? object.spec != oldObject.spec || object.metadata.?annotations.orValue({}).exists(key,
    key.contains('.kubernetes.io/') && oldObject.metadata.?annotations[?key] != object.metadata.?annotations[?key])
    : request.kind.kind == 'CronJob' ? object.spec.jobTemplate != oldObject.spec.jobTemplate
    : request.kind.kind == 'EphemeralContainers' || object.spec.template != oldObject.spec.template)
variables:
- name: pod
  expression: >-
    request.kind.kind == 'Pod' ? object
    : request.kind.kind == 'CronJob' ? object.spec.jobTemplate.spec.template
    : request.kind.kind == 'EphemeralContainers' ? dyn({'metadata': object.metadata, 'spec': object})
    : object.spec.template
- name: spec
  expression: variables.pod.spec
- name: containers
  expression: >-
    variables.spec.?containers.orValue([]) + variables.spec.?initContainers.orValue([])
    + variables.spec.?ephemeralContainers.orValue([])
