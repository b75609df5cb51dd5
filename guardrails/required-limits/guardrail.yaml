description: The pod, or each of its containers, has limits for the listed resources
params:
  resources: [cpu, memory]
policy:
  validations:
  # An ephemeral container cannot have resources.
  - expression: >-
      (variables.spec.?containers.orValue([]) + variables.spec.?initContainers.orValue([]))
      .all(c, params.resources.all(name, name in c.?resources.?limits.orValue({})
      || name in variables.spec.?resources.?limits.orValue({})))
    messageExpression: "'set resources.limits for ' + params.resources.map(name, string(name)).join(' and ') + ' on each container, or on the pod'"
