pass:
- object: {apiVersion: v1, kind: Service, spec: {externalIPs: [], ports: [{port: 80}]}}
fail:
- {because: external IPs, object: {apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.7], ports: [{port: 80}]}}}
