pass:
- metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default}}
  pod: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}
  container: {securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}
fail:
- {because: type of volume, pod: {volumes: [{name: share, nfs: {server: nfs.example.com, path: /}}]}}
- {because: allowPrivilegeEscalation, container: {securityContext: {runAsNonRoot: true}}}
- {because: runAsNonRoot, pod: {securityContext: {runAsNonRoot: true}}, container: {securityContext: {runAsNonRoot: false}}}
- {because: running as root, container: {securityContext: {runAsUser: 0}}}
- {because: seccompProfile, pod: {}}
- {because: capabilities.drop, container: {securityContext: {capabilities: {drop: [ALL], add: [CHOWN]}}}}
