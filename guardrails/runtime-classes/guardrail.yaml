description: Pods name no runtime class, or one of those listed
params:
  classes: []
policy:
  validations:
  - expression: variables.spec.?runtimeClassName.orValue('') in [''] + params.classes
    messageExpression: "'the runtime class ' + variables.spec.runtimeClassName + ' is not allowed: remove runtimeClassName'"
