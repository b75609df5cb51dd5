description: Ingresses name one of the listed classes
params:
  classes: [nginx]
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [networking.k8s.io, extensions], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [ingresses]}
  variables:
  - name: classes
    expression: >-
      [object, oldObject].map(o, o == null ? [] : [string(o.?spec.?ingressClassName.orValue('')),
      string(o.metadata.?annotations[?'kubernetes.io/ingress.class'].orValue(''))])
  validations:
  - expression: >-
      variables.classes[0] == variables.classes[1]
      || (variables.classes[0].exists(name, name != '') && variables.classes[0].all(name, name == '' || name in params.classes))
    messageExpression: "'set ingressClassName to ' + params.classes.map(name, string(name)).join(' or ')"
