# The roles of Kubernetes 1.34 that operators bind without shipping them. A test compares them with a real cluster's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleList
items:
  - metadata: {name: cluster-admin}
    rules:
      - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
      - {nonResourceURLs: ["*"], verbs: ["*"]}
  - metadata: {name: view, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
    aggregationRule: {clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}]}
    rules:
      - verbs: &read [get, list, watch]
        apiGroups: [""]
        resources: [bindings, configmaps, endpoints, events, limitranges, namespaces, namespaces/status,
          persistentvolumeclaims, persistentvolumeclaims/status, pods, pods/log, pods/status, replicationcontrollers,
          replicationcontrollers/scale, replicationcontrollers/status, resourcequotas, resourcequotas/status,
          serviceaccounts, services, services/status]
      - verbs: *read
        apiGroups: [apps, extensions]
        resources: [daemonsets, daemonsets/status, deployments, deployments/scale, deployments/status, replicasets,
          replicasets/scale, replicasets/status]
      - verbs: *read
        apiGroups: [apps]
        resources: [controllerrevisions, statefulsets, statefulsets/scale, statefulsets/status]
      - {verbs: *read, apiGroups: [autoscaling], resources: [horizontalpodautoscalers, horizontalpodautoscalers/status]}
      - {verbs: *read, apiGroups: [batch], resources: [cronjobs, cronjobs/status, jobs, jobs/status]}
      - {verbs: *read, apiGroups: [discovery.k8s.io], resources: [endpointslices]}
      - {verbs: *read, apiGroups: [extensions], resources: [replicationcontrollers/scale]}
      - verbs: *read
        apiGroups: [extensions, networking.k8s.io]
        resources: [ingresses, ingresses/status, networkpolicies]
      - {verbs: *read, apiGroups: [policy], resources: [poddisruptionbudgets, poddisruptionbudgets/status]}
      - {verbs: *read, apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/status, resourceclaimtemplates]}
  - metadata: {name: edit, labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}}
    aggregationRule: {clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}]}
    rules:
      - verbs: &all [create, delete, deletecollection, get, list, patch, update, watch]
        apiGroups: [""]
        resources: [pods/attach, pods/exec, pods/portforward, pods/proxy, secrets, services/proxy]
      - verbs: &write [create, delete, deletecollection, patch, update]
        apiGroups: [""]
        resources: [configmaps, events, persistentvolumeclaims, pods, replicationcontrollers,
          replicationcontrollers/scale, serviceaccounts, services]
      - {verbs: [create], apiGroups: [""], resources: [pods/eviction, serviceaccounts/token]}
      - {verbs: [impersonate], apiGroups: [""], resources: [serviceaccounts]}
      - verbs: *write
        apiGroups: [apps, extensions]
        resources: [daemonsets, deployments, deployments/rollback, deployments/scale, replicasets, replicasets/scale]
      - {verbs: *write, apiGroups: [apps], resources: [statefulsets, statefulsets/scale]}
      - {verbs: *write, apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
      - {verbs: *write, apiGroups: [batch], resources: [cronjobs, jobs]}
      - {verbs: *all, apiGroups: [coordination.k8s.io], resources: [leases]}
      - {verbs: *write, apiGroups: [extensions], resources: [replicationcontrollers/scale]}
      - {verbs: *write, apiGroups: [extensions, networking.k8s.io], resources: [ingresses, networkpolicies]}
      - {verbs: *write, apiGroups: [policy], resources: [poddisruptionbudgets]}
      - {verbs: *write, apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates]}
  - metadata: {name: admin}
    aggregationRule: {clusterRoleSelectors: [matchLabels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}]}
    rules:
      - {verbs: [create], apiGroups: [authorization.k8s.io], resources: [localsubjectaccessreviews]}
      - {verbs: *all, apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles]}
  - metadata: {name: "system:auth-delegator"}
    rules:
      - {verbs: [create], apiGroups: [authentication.k8s.io], resources: [tokenreviews]}
      - {verbs: [create], apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews]}
  - metadata: {name: "system:service-account-issuer-discovery"}
    rules:
      - verbs: [get]
        nonResourceURLs: [/.well-known/openid-configuration, /.well-known/openid-configuration/, /openid/v1/jwks, /openid/v1/jwks/]
  - metadata: {name: "system:volume-scheduler"}
    rules:
      - {verbs: [get, list, patch, update, watch], apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes]}
      - {verbs: *read, apiGroups: [storage.k8s.io], resources: [storageclasses]}
  - metadata: {name: "system:kube-scheduler"}
    rules:
      - verbs: *read
        apiGroups: [""]
        resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
      - {verbs: [create], apiGroups: [""], resources: [bindings, pods/binding]}
      - {verbs: [delete], apiGroups: [""], resources: [pods]}
      - {verbs: [patch, update], apiGroups: [""], resources: [pods/status]}
      - {verbs: [update], apiGroups: [""], resources: [pods/finalizers]}
      - {verbs: [create, patch, update], apiGroups: ["", events.k8s.io], resources: [events]}
      - {verbs: *read, apiGroups: [apps, extensions], resources: [replicasets]}
      - {verbs: *read, apiGroups: [apps], resources: [statefulsets]}
      - {verbs: [create], apiGroups: [authentication.k8s.io], resources: [tokenreviews]}
      - {verbs: [create], apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews]}
      - {verbs: [create], apiGroups: [coordination.k8s.io], resources: [leases]}
      - {verbs: [get, list, update, watch], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kube-scheduler]}
      - {verbs: *all, apiGroups: [coordination.k8s.io], resources: [leasecandidates]}
      - {verbs: *read, apiGroups: [policy], resources: [poddisruptionbudgets]}
      - {verbs: *read, apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceslices]}
      - {verbs: [get, list, patch, update, watch], apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/status]}
      - {verbs: *read, apiGroups: [storage.k8s.io], resources: [csidrivers, csinodes, csistoragecapacities, volumeattachments]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: extension-apiserver-authentication-reader, namespace: kube-system}
    rules:
      - {verbs: *read, apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication]}
