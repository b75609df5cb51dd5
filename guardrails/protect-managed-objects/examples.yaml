pass:
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
fail:
- because: managed by Leasehold
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {labels: {app.kubernetes.io/managed-by: leasehold}}, spec: {podSelector: {}}}
