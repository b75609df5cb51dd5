description: No privileged containers, host namespaces, host paths or added privileges
policy:
  variables:
  - name: kubernetesMinor
    expression: '34'
  - name: sysctlsSince
    expression: >-
      {'kernel.shm_rmid_forced': 0, 'net.ipv4.ip_local_port_range': 0, 'net.ipv4.ip_unprivileged_port_start': 0,
      'net.ipv4.ping_group_range': 0, 'net.ipv4.tcp_syncookies': 0, 'net.ipv4.ip_local_reserved_ports': 27,
      'net.ipv4.tcp_fin_timeout': 29, 'net.ipv4.tcp_keepalive_intvl': 29, 'net.ipv4.tcp_keepalive_probes': 29,
      'net.ipv4.tcp_keepalive_time': 29, 'net.ipv4.tcp_rmem': 32, 'net.ipv4.tcp_wmem': 32,
      'net.ipv4.tcp_notsent_lowat': 37, 'net.ipv4.tcp_slow_start_after_idle': 37}
  - name: contexts
    expression: >-
      variables.containers.filter(c, has(c.securityContext)).map(c, c.securityContext)
      + [variables.spec.?securityContext.orValue({})]
  - name: annotations
    expression: variables.pod.?metadata.?annotations.orValue({})
  validations:
  - expression: variables.containers.all(c, c.?securityContext.?privileged.orValue(false) == false)
    messageExpression: >-
      'privileged containers are not allowed: remove securityContext.privileged from '
      + variables.containers.filter(c, c.?securityContext.?privileged.orValue(false) == true).map(c, string(c.name)).join(', ')
  - expression: "['hostNetwork', 'hostPID', 'hostIPC'].all(field, variables.spec[?field].orValue(false) == false)"
    message: "host namespaces are not allowed: remove hostNetwork, hostPID and hostIPC"
  - expression: variables.spec.?volumes.orValue([]).all(v, !has(v.hostPath))
    message: "hostPath volumes are not allowed: use an emptyDir or a claim"
  - expression: variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))
    message: "host ports are not allowed: remove hostPort, and use a Service"
  - expression: >-
      variables.contexts.all(s, s.?capabilities.?add.orValue([]).all(name, name in ['AUDIT_WRITE', 'CHOWN',
      'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP',
      'SETUID', 'SYS_CHROOT']))
    message: "capabilities beyond the runtime's default set are not allowed: remove them from capabilities.add"
  - expression: variables.contexts.all(s, s.?windowsOptions.?hostProcess.orValue(false) == false)
    message: "Windows host processes are not allowed: remove windowsOptions.hostProcess"
  - expression: >-
      (variables.kubernetesMinor >= 35 && variables.spec.?hostUsers.orValue(true) == false)
      || variables.contexts.all(s, s.?procMount.orValue('Default') == 'Default')
    message: "an unmasked /proc is not allowed: remove procMount"
  - expression: >-
      variables.contexts.all(s, !has(s.seLinuxOptions) || (s.seLinuxOptions.?user.orValue('') == ''
      && s.seLinuxOptions.?role.orValue('') == '' && s.seLinuxOptions.?type.orValue('')
      in ['', 'container_t', 'container_init_t', 'container_kvm_t']
      + (variables.kubernetesMinor >= 31 ? ['container_engine_t'] : [])))
    message: "seLinuxOptions may set only a level and a container type: remove the rest"
  - expression: >-
      variables.contexts.all(s, s.?seccompProfile.?type.orValue('') != 'Unconfined')
      && variables.annotations.all(key, !key.contains('seccomp.security.alpha.kubernetes.io/')
      || variables.annotations[key] != 'unconfined')
    message: "an unconfined seccomp profile is not allowed: use RuntimeDefault"
  - expression: >-
      variables.contexts.all(s, s.?appArmorProfile.?type.orValue('') != 'Unconfined')
      && variables.annotations.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/')
      || variables.annotations[key] in ['', 'runtime/default'] || variables.annotations[key].startsWith('localhost/'))
    message: "an unconfined AppArmor profile is not allowed: use RuntimeDefault"
  - expression: >-
      variables.spec.?securityContext.?sysctls.orValue([]).all(s, s.name in variables.sysctlsSince
      && variables.sysctlsSince[s.name] <= variables.kubernetesMinor)
    message: "unsafe sysctls are not allowed: remove them from securityContext.sysctls"
  - expression: >-
      variables.kubernetesMinor < 34
      || variables.containers.all(c, [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart,
      c.?lifecycle.?preStop].all(h, !h.hasValue()
      || (h.value().?httpGet.?host.orValue('') == '' && h.value().?tcpSocket.?host.orValue('') == '')))
    message: "probes and lifecycle hooks may not name a host: remove host"
