# The quota of search-dev holds two of the indexer's four replicas.
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer, namespace: search-dev}
spec:
  replicas: 4
  selector: {matchLabels: {app: indexer}}
  template:
    metadata: {labels: {app: indexer}}
    spec:
      containers:
      - name: indexer
        image: example.com/indexer:1.0
        resources: {requests: {cpu: 400m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: query, namespace: search-prod}
spec:
  replicas: 3
  selector: {matchLabels: {app: query}}
  template:
    metadata: {labels: {app: query}}
    spec:
      containers:
      - name: query
        image: example.com/query:1.0
        resources: {requests: {cpu: 750m, memory: 1Gi}}
