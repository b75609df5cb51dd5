pass:
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}], ports: [{port: 80}]}]}}
fail:
- because: ingress from anywhere is not approved
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{}]}}
- because: ingress from the addresses 0.0.0.0/0 is not approved
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}]}}
- because: ingress from the namespaces of this selector is not approved
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}}]}]}}
- because: ingress from namespace other on ports 80 is not approved
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {},
    ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}}], ports: [{port: 80}]}]}}
