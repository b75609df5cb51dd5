description: Pods select nodes only by the listed labels and values, and must select by those in required
params:
  allowed: {kubernetes.io/os: [linux], kubernetes.io/arch: [amd64, arm64]}
  required: []
policy:
  variables:
  - name: selector
    expression: variables.spec.?nodeSelector.orValue({})
  validations:
  - expression: variables.selector.all(key, key in params.allowed && variables.selector[key] in params.allowed[key])
    message: "this nodeSelector is not allowed: use only the labels and values that the guardrail lists"
  - expression: params.required.all(key, key in variables.selector)
    messageExpression: "'set these keys in nodeSelector: ' + params.required.map(key, string(key)).join(', ')"
  # A pod that exists was given its node by the scheduler.
  - expression: "!has(variables.spec.nodeName) || (request.kind.kind == 'Pod' && oldObject != null)"
    message: "nodeName goes around the scheduler: remove it"
