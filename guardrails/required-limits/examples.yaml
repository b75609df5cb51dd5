pass:
- container: {resources: {limits: {cpu: 200m, memory: 256Mi}}}
fail:
- {because: limits for cpu and memory, container: {resources: {limits: {memory: 256Mi}}}}
