pass:
- container: {securityContext: {privileged: false, capabilities: {add: [CHOWN]}}, ports: [{containerPort: 80}]}
- pod: {hostNetwork: false, volumes: [{name: scratch, emptyDir: {}}], securityContext: {seLinuxOptions: {level: "s0:c1"}}}
- pod: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]}}
fail:
- {because: privileged containers, container: {securityContext: {privileged: true}}}
- {because: privileged from setup, pod: {initContainers: [{name: setup, image: registry.example.com/setup, securityContext: {privileged: true}}]}}
- {because: host namespaces, pod: {hostPID: true}}
- {because: hostPath, pod: {volumes: [{name: root, hostPath: {path: /}}]}}
- {because: host ports, container: {ports: [{containerPort: 80, hostPort: 80}]}}
- {because: capabilities, container: {securityContext: {capabilities: {add: [SYS_ADMIN]}}}}
- {because: seLinuxOptions, pod: {securityContext: {seLinuxOptions: {type: spc_t}}}}
- {because: seccomp, metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}
- {because: AppArmor, metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}}
- {because: sysctls, pod: {securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}}}
- {because: name a host, container: {livenessProbe: {tcpSocket: {host: node.example.com, port: 22}}}}
