# The variables of a policy whose fields Kubernetes knows when it compiles an expression.
request:
  type: object
  properties:
    kind: &kind
      type: object
      properties: {group: &text {type: string}, version: *text, kind: *text}
    resource: &resource
      type: object
      properties: {group: *text, version: *text, resource: *text}
    subResource: *text
    requestKind: *kind
    requestResource: *resource
    requestSubResource: *text
    name: *text
    namespace: *text
    operation: *text
    userInfo:
      type: object
      properties:
        username: *text
        uid: *text
        groups: &texts {type: array, items: *text}
        extra: {type: object, additionalProperties: *texts}
    dryRun: {type: boolean}
    options: {x-kubernetes-int-or-string: true} # That is dyn to CEL.
namespaceObject:
  type: object
  properties:
    metadata:
      type: object
      properties:
        name: *text
        generateName: *text
        namespace: *text
        labels: &labels {type: object, additionalProperties: *text}
        annotations: *labels
        UID: *text
        creationTimestamp: &time {type: string, format: date-time}
        deletionGracePeriodSeconds: {type: integer}
        deletionTimestamp: *time
        generation: {type: integer}
        resourceVersion: *text
        finalizers: *texts
    spec: {type: object, properties: {finalizers: *texts}}
    status:
      type: object
      properties:
        phase: *text
        conditions:
          type: array
          items:
            type: object
            properties: {status: *text, type: *text, lastTransitionTime: *time, message: *text, reason: *text}
