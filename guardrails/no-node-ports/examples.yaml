pass:
- object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
fail:
- {because: NodePort, object: {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 80}]}}}
