description: Pods have the listed labels
params:
  labels: [app.kubernetes.io/name]
policy:
  variables:
  - name: missing
    expression: params.labels.filter(key, !(key in variables.pod.?metadata.?labels.orValue({}))).map(key, string(key))
  validations:
  - expression: size(variables.missing) == 0 || request.?subResource.orValue('') != ''
    messageExpression: "'give the pods these labels: ' + variables.missing.join(', ')"
