pass:
- object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: shop.team.example.com}], tls: [{hosts: [shop.team.example.com]}]}}
fail:
- {because: hostname is not allowed, object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: shop.other.example.com}]}}}
- {because: hostname is not allowed, object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{}]}}}
- because: hostname is not allowed
  object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: a.team.example.com}], tls: [{hosts: [bank.example.com]}]}}
