description: Claims have one of the listed storage classes. One that names none is judged by the cluster's default
params:
  classes: [standard]
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims]}
    - {apiGroups: [apps], apiVersions: ["*"], operations: [CREATE], resources: [statefulsets]}
  variables:
  - name: classes
    expression: >-
      [object, oldObject].map(o, o == null ? [] : (request.kind.kind == 'StatefulSet' ? o.spec.?volumeClaimTemplates.orValue([]) : [o])
      .map(claim, claim.?metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].or(claim.spec.?storageClassName).orValue('')))
  validations:
  - expression: variables.classes[0].all(name, name == '' || name in params.classes || name in variables.classes[1])
    messageExpression: >-
      'this storage class is not allowed: use ' + params.classes.map(name, string(name)).join(' or ')
      + '. A claim that names none gets the default of the cluster'
