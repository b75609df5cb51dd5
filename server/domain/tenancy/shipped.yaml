# No profile caps or defaults a CPU limit: it throttles without protecting anyone, and a default one
# refuses every pod that requests more.
small:
  description: A service or two, or a place to try things
  quota: {requests.cpu: "1", requests.memory: 2Gi, limits.memory: 4Gi, requests.storage: 10Gi, pods: "20", persistentvolumeclaims: "5"}
  default_requests: &requests {cpu: 100m, memory: 128Mi}
  default_limits: {memory: 512Mi}
  allowed_labels: &labels [team, environment, cost-center]
  allowed_annotations: &annotations [description, contact]
medium:
  description: A team's staging or production services
  quota: {requests.cpu: "4", requests.memory: 8Gi, limits.memory: 16Gi, requests.storage: 100Gi, pods: "50", persistentvolumeclaims: "20"}
  default_requests: *requests
  default_limits: {memory: 1Gi}
  allowed_labels: *labels
  allowed_annotations: *annotations
large:
  description: Databases and data pipelines
  quota: {requests.cpu: "16", requests.memory: 32Gi, limits.memory: 64Gi, requests.storage: 500Gi, pods: "200", persistentvolumeclaims: "50"}
  default_requests: *requests
  default_limits: {memory: 2Gi}
  allowed_labels: *labels
  allowed_annotations: *annotations
preview:
  description: One branch's environment, deleted within a week
  quota: {requests.cpu: "1", requests.memory: 2Gi, limits.memory: 4Gi, requests.storage: 10Gi, pods: "20", persistentvolumeclaims: "5"}
  default_requests: *requests
  default_limits: {memory: 512Mi}
  allowed_labels: *labels
  allowed_annotations: *annotations
  ephemeral: {max: 7d}
