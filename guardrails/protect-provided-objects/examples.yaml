pass:
- object: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
# A controller has passed the marks of a provided object on to what it made.
- object: {apiVersion: v1, kind: ConfigMap, metadata: {labels: &marked {leasehold.dev/provided: "true"}, annotations: {leasehold.dev/provided: Issuer/other}}}
fail:
- because: comes with the namespace's profile
  object: {apiVersion: v1, kind: ConfigMap, metadata: {name: trust, labels: *marked, annotations: {leasehold.dev/provided: ConfigMap/trust}}}
