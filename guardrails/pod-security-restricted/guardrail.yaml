description: Beyond the baseline, containers run as non-root with no capabilities and a seccomp profile
policy:
  variables:
  - name: kubernetesMinor
    expression: '34'
  # In a user namespace, the pod's root is not the node's.
  - name: remapped
    expression: variables.kubernetesMinor >= 35 && variables.spec.?hostUsers.orValue(true) == false
  - name: shared
    expression: variables.spec.?securityContext.orValue({})
  - name: windows
    expression: variables.spec.?os.?name.orValue('') == 'windows'
  # Kubernetes before 1.19 has no seccompProfile field, only this annotation.
  - name: annotated
    expression: >-
      variables.pod.?metadata.?annotations[?'seccomp.security.alpha.kubernetes.io/pod'].orValue('unconfined') != 'unconfined'
  validations:
  - expression: >-
      variables.spec.?volumes.orValue([]).all(v, ['configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'image',
      'persistentVolumeClaim', 'projected', 'secret'].exists(source, source in v))
    message: "this type of volume is not allowed: use a claim"
  - expression: variables.windows || variables.containers.all(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false)
    message: "set securityContext.allowPrivilegeEscalation to false on each container"
  - expression: >-
      variables.remapped || variables.shared.?runAsNonRoot.orValue(true) == true && variables.containers.all(c,
      c.?securityContext.?runAsNonRoot.orValue(variables.shared.?runAsNonRoot.orValue(false)) == true)
    message: "set securityContext.runAsNonRoot to true on the pod or on each container"
  - expression: >-
      variables.remapped
      || variables.shared.?runAsUser.orValue(1) != 0 && variables.containers.all(c, c.?securityContext.?runAsUser.orValue(1) != 0)
    message: "running as root is not allowed: set runAsUser to another user than 0"
  - expression: >-
      variables.windows || variables.annotated || has(variables.shared.seccompProfile)
      || variables.containers.all(c, c.?securityContext.?seccompProfile.hasValue())
    message: >-
      set securityContext.seccompProfile.type to RuntimeDefault, or before Kubernetes 1.19 the annotation
      seccomp.security.alpha.kubernetes.io/pod to runtime/default
  - expression: >-
      variables.windows || variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([])
      && c.?securityContext.?capabilities.?add.orValue([]).all(name, name == 'NET_BIND_SERVICE'))
    message: "set capabilities.drop to ALL on each container, and add nothing but NET_BIND_SERVICE"
  # The baseline allows this in a user namespace, and only there.
  - expression: "!variables.remapped || variables.containers.all(c, c.?securityContext.?procMount.orValue('Default') == 'Default')"
    message: "an unmasked /proc is not allowed: remove procMount"
