pass:
- object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: a.example.com}]}}
fail:
- {because: ingressClassName to nginx, object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: edge, rules: [{host: a.example.com}]}}}
- {because: ingressClassName to nginx, object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: a.example.com}]}}}
