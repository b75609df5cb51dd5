pass:
- pod: {nodeSelector: {kubernetes.io/arch: arm64}}
fail:
- {because: nodeSelector is not allowed, pod: {nodeSelector: {pool: gpu}}}
- {because: nodeName, pod: {nodeName: node-1}}
