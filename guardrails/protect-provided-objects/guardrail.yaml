description: Tenants cannot change, delete or imitate the objects and copies of a profile
exempt_platform: true
policy:
  matchConstraints:
    objectSelector: {matchLabels: {leasehold.dev/provided: "true"}}
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
  # The scheduler notes its choice of a node on a volume claim.
  - name: not-the-scheduler
    expression: request.userInfo.?username.orValue('') != 'system:kube-scheduler'
  variables:
  # Controllers pass labels and annotations on to what they make, so the annotation names its own object.
  - name: key
    expression: "request.kind.kind + '/' + string((oldObject != null ? oldObject : object).metadata.?name.orValue(''))"
  - name: wasProvided
    expression: oldObject != null && oldObject.metadata.?annotations[?'leasehold.dev/provided'].orValue('') == variables.key
  - name: isProvided
    expression: object != null && object.metadata.?annotations[?'leasehold.dev/provided'].orValue('') == variables.key
  # The controller of a custom resource may add and remove its finalizer.
  - name: isSame
    expression: >-
      object != null && oldObject != null && size(object) == size(oldObject)
      && object.all(field, field == 'metadata' || (field in oldObject && object[field] == oldObject[field]))
      && ['labels', 'annotations', 'ownerReferences'].all(part, object.metadata[?part] == oldObject.metadata[?part])
  validations:
  - expression: "!(variables.wasProvided || variables.isProvided) || variables.isSame"
    message: "this object comes with the namespace's profile: ask an admin to change the profile in Leasehold"
