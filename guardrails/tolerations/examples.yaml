pass:
- pod: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]}
fail:
- {because: toleration is not allowed, pod: {tolerations: [{operator: Exists}]}}
- {because: toleration is not allowed, pod: {tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}}
