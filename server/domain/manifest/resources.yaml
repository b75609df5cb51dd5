# The resources of Kubernetes 1.18 to 1.34 by API group, as `name` or `name/subresource/subresource`.
# A test compares this file with what both versions serve. Those under `authorized` are only ever asked of RBAC.
built_in:
  "":
    namespaced:
      - bindings configmaps endpoints events limitranges podtemplates secrets
      - persistentvolumeclaims/status resourcequotas/status replicationcontrollers/scale/status
      - pods/attach/binding/ephemeralcontainers/eviction/exec/log/portforward/proxy/resize/status
      - serviceaccounts/token services/proxy/status
    cluster:
      - componentstatuses namespaces/finalize/status persistentvolumes/status
      - nodes/log/metrics/proxy/stats/status
    authorized: [users groups]
  admissionregistration.k8s.io:
    cluster:
      - mutatingwebhookconfigurations validatingwebhookconfigurations
      - validatingadmissionpolicies/status validatingadmissionpolicybindings
      - mutatingadmissionpolicies mutatingadmissionpolicybindings
  apiextensions.k8s.io:
    cluster: [customresourcedefinitions/status]
  apiregistration.k8s.io:
    cluster: [apiservices/status]
  apps:
    namespaced:
      - controllerrevisions daemonsets/status deployments/scale/status replicasets/scale/status
      - statefulsets/scale/status
  auditregistration.k8s.io:
    cluster: [auditsinks]
  authentication.k8s.io:
    cluster: [selfsubjectreviews tokenreviews]
    authorized: [uids userextras]
  authorization.k8s.io:
    namespaced: [localsubjectaccessreviews]
    cluster: [selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews]
  autoscaling:
    namespaced: [horizontalpodautoscalers/status]
  batch:
    namespaced: [cronjobs/status jobs/status]
  certificates.k8s.io:
    namespaced: [podcertificaterequests/status]
    cluster: [certificatesigningrequests/approval/status clustertrustbundles]
    authorized: [signers]
  coordination.k8s.io:
    namespaced: [leases leasecandidates]
  discovery.k8s.io:
    namespaced: [endpointslices]
  events.k8s.io:
    namespaced: [events]
  extensions:
    namespaced:
      - daemonsets/status deployments/scale/status ingresses/status networkpolicies replicasets/scale/status
    cluster: [podsecuritypolicies]
  flowcontrol.apiserver.k8s.io:
    cluster: [flowschemas/status prioritylevelconfigurations/status]
  internal.apiserver.k8s.io:
    cluster: [storageversions/status]
  metrics.k8s.io:
    namespaced: [pods]
    cluster: [nodes]
  networking.k8s.io:
    namespaced: [ingresses/status networkpolicies]
    cluster: [ingressclasses ipaddresses servicecidrs/status]
  node.k8s.io:
    cluster: [runtimeclasses]
  policy:
    namespaced: [poddisruptionbudgets/status]
    cluster: [podsecuritypolicies]
  rbac.authorization.k8s.io:
    namespaced: [rolebindings roles]
    cluster: [clusterrolebindings clusterroles]
  resource.k8s.io:
    namespaced: [resourceclaims/status resourceclaimtemplates]
    cluster: [deviceclasses devicetaintrules resourceslices]
  scheduling.k8s.io:
    cluster: [priorityclasses]
  storage.k8s.io:
    namespaced: [csistoragecapacities]
    cluster: [csidrivers csinodes storageclasses volumeattachments/status volumeattributesclasses]
  storagemigration.k8s.io:
    cluster: [storageversionmigrations/status]

# Cluster-scoped kinds of common add-ons, which operators name without shipping their CRDs.
add_ons:
  cert-manager.io:
    cluster: [clusterissuers/status]
  config.openshift.io:
    cluster: [apiservers clusteroperators clusterversions infrastructures ingresses networks proxies]
  external-secrets.io:
    cluster: [clusterexternalsecrets clustersecretstores]
  gateway.networking.k8s.io:
    cluster: [gatewayclasses/status]
  security.openshift.io:
    cluster: [securitycontextconstraints]
  snapshot.storage.k8s.io:
    cluster: [volumesnapshotclasses volumesnapshotcontents/status]
