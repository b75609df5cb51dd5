# The guardrails of the benchmark, for OPA.
package system

review := input.request

pod := review.object if review.kind.kind == "Pod"

pod := review.object.spec.template if review.kind.kind == "Deployment"

containers := array.concat(pod.spec.containers, array.concat(object.get(pod.spec, "initContainers", []), object.get(pod.spec, "ephemeralContainers", [])))

contexts := array.concat([c.securityContext | some c in containers], [pod.spec.securityContext])

default_capabilities := {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}

safe_sysctls := {"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies"}

deny contains "privileged containers are not allowed" if contexts[_].privileged

deny contains "host namespaces are not allowed" if {
	some field in ["hostNetwork", "hostPID", "hostIPC"]
	pod.spec[field]
}

deny contains "hostPath volumes are not allowed" if pod.spec.volumes[_].hostPath

deny contains "host ports are not allowed" if containers[_].ports[_].hostPort != 0

deny contains "this capability is not allowed" if {
	some name in contexts[_].capabilities.add
	not name in default_capabilities
}

deny contains "Windows host processes are not allowed" if contexts[_].windowsOptions.hostProcess

deny contains "an unmasked /proc is not allowed" if contexts[_].procMount != "Default"

deny contains "this SELinux type is not allowed" if {
	kind := contexts[_].seLinuxOptions.type
	not kind in {"container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
}

deny contains "an unconfined profile is not allowed" if {
	some field in ["seccompProfile", "appArmorProfile"]
	contexts[_][field].type == "Unconfined"
}

deny contains "an unconfined profile is not allowed" if pod.metadata.annotations[_] == "unconfined"

deny contains "unsafe sysctls are not allowed" if {
	some sysctl in pod.spec.securityContext.sysctls
	not sysctl.name in safe_sysctls
}

deny contains "probes may not name a host" if {
	some probe in ["livenessProbe", "readinessProbe", "startupProbe"]
	containers[_][probe][_].host
}

deny contains "this image is not from an allowed registry" if {
	some c in containers
	not startswith(c.image, "registry.example.com/")
}

deny contains "set limits for cpu and memory" if {
	some c in containers
	some name in ["cpu", "memory"]
	not c.resources.limits[name]
}

deny contains "a NodePort is not allowed" if review.object.spec.type == "NodePort"

response := {"uid": review.uid, "allowed": true} if count(deny) == 0

response := {"uid": review.uid, "allowed": false, "status": {"code": 422, "message": concat("; ", deny)}} if count(deny) > 0

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
