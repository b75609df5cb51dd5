apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: payments-dev}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      containers:
      - name: checkout
        image: example.com/checkout:1.0
        resources: {requests: {cpu: 200m, memory: 256Mi}}
