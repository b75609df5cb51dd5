//! The checks of Pod Security, and the change to a manifest that passes each.

const CHECKS: &[(&str, &str)] = &[
    ("allowPrivilegeEscalation != false", "set securityContext.allowPrivilegeEscalation: false in every container"),
    ("forbidden AppArmor profile", "use the AppArmor profile RuntimeDefault or Localhost"),
    ("forbidden AppArmor profiles", "use the AppArmor profile RuntimeDefault or Localhost"),
    ("forbidden sysctls", "remove the unsafe securityContext.sysctls"),
    ("host namespaces", "remove hostNetwork, hostPID and hostIPC"),
    ("hostPath volumes", "replace each hostPath volume with an emptyDir or a claim"),
    ("hostPort", "remove each hostPort, and use a Service"),
    ("hostProcess", "remove securityContext.windowsOptions.hostProcess"),
    ("non-default capabilities", "remove the capabilities that it names from securityContext.capabilities.add"),
    ("privileged", "remove securityContext.privileged"),
    ("probe or lifecycle host", "remove host from probes and lifecycle handlers"),
    ("procMount", "remove securityContext.procMount"),
    ("restricted volume types", "use only configMap, secret, emptyDir, projected, csi and claim volumes"),
    ("runAsNonRoot != true", "set securityContext.runAsNonRoot: true"),
    ("runAsUser=0", "set securityContext.runAsUser to a user other than 0"),
    ("seLinuxOptions", "remove the custom user, role and type from securityContext.seLinuxOptions"),
    ("seccompProfile", "set securityContext.seccompProfile.type: RuntimeDefault"),
    ("unrestricted capabilities", "set securityContext.capabilities.drop: [ALL] in every container"),
];

/// A check's name as Kubernetes spells it, wherever a line break fell in it.
pub fn spelled(name: &str) -> String {
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let known = CHECKS.iter().find(|(known, _)| letters(known) == letters(name));
    known.map_or_else(|| name.trim().replace('\n', " "), |(known, _)| (*known).into())
}

pub fn change(check: &str) -> String {
    let known = CHECKS.iter().find(|(known, _)| *known == check);
    known.map_or_else(|| format!("change {check}"), |(_, change)| (*change).into())
}
