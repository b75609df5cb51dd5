# An operator that asks for the whole cluster, as most do. It has no real image.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.cache.example.com}
spec:
  group: cache.example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {replicas: {type: integer}}}
          status: {type: object, properties: {ready: {type: boolean}}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cache-operator, namespace: cache-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cache-operator}
rules:
- {apiGroups: [cache.example.com], resources: [caches, caches/status], verbs: ["*"]}
- {apiGroups: [""], resources: [secrets, configmaps, services, pods], verbs: ["*"]}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, patch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cache-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cache-operator}
subjects: [{kind: ServiceAccount, name: cache-operator, namespace: cache-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache-operator, namespace: cache-system}
spec:
  selector: {matchLabels: {app: cache-operator}}
  template:
    metadata: {labels: {app: cache-operator}}
    spec:
      serviceAccountName: cache-operator
      containers:
      - name: manager
        image: example.com/cache-operator:1.0
        ports: [{containerPort: 9443}]
        env: [{name: WATCH_NAMESPACES, value: ""}]
