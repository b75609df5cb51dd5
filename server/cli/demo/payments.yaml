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
---
# Pod Security refuses the host's network.
apiVersion: apps/v1
kind: Deployment
metadata: {name: packet-sniffer, namespace: payments-dev}
spec:
  replicas: 1
  selector: {matchLabels: {app: packet-sniffer}}
  template:
    metadata: {labels: {app: packet-sniffer}}
    spec:
      hostNetwork: true
      containers:
      - name: packet-sniffer
        image: example.com/packet-sniffer:1.0
        resources: {requests: {cpu: 50m}}
