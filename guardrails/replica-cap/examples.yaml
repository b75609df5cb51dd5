pass:
- object: {apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 10}}
- workload: {replicas: 10}
fail:
- {because: 11 replicas are too many, object: {apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 11}}}
- {because: use at most 10, workload: {replicas: 40}}
