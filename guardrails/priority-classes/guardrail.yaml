description: Pods name no priority class, or one of those listed
params:
  classes: []
policy:
  validations:
  - expression: variables.spec.?priorityClassName.orValue('') in [''] + params.classes
    messageExpression: "'the priority class ' + variables.spec.priorityClassName + ' is not allowed: remove priorityClassName'"
