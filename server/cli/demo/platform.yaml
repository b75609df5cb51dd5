apiVersion: v1
kind: Namespace
metadata: {name: platform-shared}
---
apiVersion: v1
kind: Secret
metadata: {name: company-registry, namespace: platform-shared}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "sample", "password": "sample"}}}'
