pass:
- object: {apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{port: 80}]}}
fail:
- {because: load balancers, object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80}]}}}
