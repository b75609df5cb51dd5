description: Pods tolerate only the listed taints, and those that Kubernetes adds by itself
params:
  keys: []
policy:
  validations:
  - expression: >-
      variables.spec.?tolerations.orValue([]).all(t, t.?key.orValue('').startsWith('node.kubernetes.io/')
      || t.?key.orValue('') in params.keys)
    message: "this toleration is not allowed: remove it, or use a key that the guardrail lists"
