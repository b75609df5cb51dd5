# How operators that do not show it in their manifests are told which namespaces to watch.
#
# image         the end of the image's name, so that mirrors match too
# runs          a word of the image or command, where one name stands for several programs; `not_running` rules some out
# setting       a flag (with its dashes) or a variable; without one, `because` says why the operator cannot be limited
# takes         list: the granted namespaces and its own; one: a single granted namespace; own: only its own
# since         the first version that has the setting; `earlier` is what the versions before it have
# with          `also`: more settings for the same namespaces; `repeat`: one flag for each namespace;
#               `set` and `remove`: other arguments, with an = if they take a value
# features      settings that each turn a feature on; those of the features in use replace `setting` and `also`
# ignored_with  settings beside which the operator does not read this one
# parts         optional features, by the resources that only they need, for --without
- name: Milvus operator
  image: milvus-operator
  setting: --watch-namespace
  takes: list
  since: 1.3.2
  parts:
    pulsar: [roles, rolebindings, clusterroles, clusterrolebindings, podsecuritypolicies]
- name: CloudNativePG
  image: cloudnative-pg
  setting: WATCH_NAMESPACE
  takes: list
- name: Redis operator
  image: opstree/redis-operator
  setting: WATCH_NAMESPACE
  takes: list
- name: Redis operator
  image: redis-operator/redis-operator
  setting: WATCH_NAMESPACE
  takes: list
- name: Strimzi
  image: strimzi/operator
  runs: cluster_operator_run
  setting: STRIMZI_NAMESPACE
  takes: list
- name: Prometheus operator
  image: prometheus-operator
  setting: --namespaces
  takes: list
  with: {remove: [--deny-namespaces=]}
  remark: It can no longer keep the kubelet's Service in kube-system, so drop --kubelet-service.
- name: cert-manager
  image: cert-manager-controller
  setting: --namespace
  takes: one
  remark: Limited to a namespace, it ignores ClusterIssuers.
- name: cert-manager's CA injector
  image: cert-manager-cainjector
  setting: --namespace
  takes: own
- name: ingress-nginx
  image: ingress-nginx/controller
  setting: --watch-namespace
  takes: one
  with: {remove: [--watch-namespace-selector=]}
- name: TiDB operator
  image: tidb-operator
  runs: tidb-controller-manager
  setting: NAMESPACE
  takes: one
  with: {set: [-cluster-scoped=false]}
  remark: It holds its leader lock in the watched namespace.
- name: Argo CD
  image: argocd
  because: its namespace settings choose where Applications may live, and it still lists them cluster-wide
- name: Elastic Cloud on Kubernetes
  image: eck-operator
  setting: --namespaces
  takes: list
- name: RabbitMQ cluster operator
  image: cluster-operator
  runs: rabbitmq
  setting: OPERATOR_SCOPE_NAMESPACE
  takes: list
- name: External Secrets
  image: external-secrets
  not_running: [webhook, certcontroller]
  setting: --namespace
  takes: one
- name: Zalando's Postgres operator
  image: zalando/postgres-operator
  setting: WATCHED_NAMESPACE
  takes: one
- name: Crunchy Postgres operator
  image: crunchydata/postgres-operator
  setting: PGO_TARGET_NAMESPACES
  takes: list
  with: {remove: [PGO_TARGET_NAMESPACE]}
  since: 5.7.0
  earlier: {setting: PGO_TARGET_NAMESPACE, takes: one}
- name: KubeRay
  image: kuberay/operator
  setting: --watch-namespace
  takes: list
  ignored_with: [--config]
- name: MinIO operator
  image: minio/operator
  not_running: [ui]
  setting: WATCHED_NAMESPACE
  takes: list
- name: Flink operator
  image: flink-kubernetes-operator
  setting: WATCH_NAMESPACES
  takes: list
  remark: Its jobs need a ServiceAccount and a Role of their own in each granted namespace.
- name: Argo Workflows
  image: argoproj/workflow-controller
  setting: --managed-namespace
  takes: one
  with: {set: [--namespaced]}
- name: Argo Workflows' server
  image: argoproj/argocli
  setting: --managed-namespace
  takes: one
  with: {set: [--namespaced]}
- name: Spark operator
  image: spark-operator/controller
  setting: --namespaces
  takes: list
  remark: &spark Its drivers need a ServiceAccount and a Role of their own in each granted namespace.
- name: Spark operator
  image: spark-operator
  setting: --namespaces
  takes: list
  since: 2.0.0
  earlier: {setting: -namespace, takes: one}
  remark: *spark
- name: Dask operator
  image: dask-kubernetes-operator
  setting: --namespace
  takes: list
  with: {repeat: true, remove: [--all-namespaces, -A, -n=]}
- name: Traefik
  image: traefik
  setting: --providers.kubernetescrd.namespaces
  takes: list
  with: {also: [--providers.kubernetesingress.namespaces]}
  features:
    - --providers.kubernetescrd.namespaces
    - --providers.kubernetesingress.namespaces
    - --providers.kubernetesgateway.namespaces
  ignored_with: [--configFile]
