//! The checks of Pod Security, and the change to a manifest that passes each.

use crate::domain::admission::{BASELINE, RESTRICTED};

const CHECKS: &[(&str, &str)] = &[
    (
        "allowPrivilegeEscalation != false",
        "set securityContext.allowPrivilegeEscalation: false in every container",
    ),
    ("forbidden AppArmor profile", "use the AppArmor profile RuntimeDefault or Localhost"),
    ("forbidden AppArmor profiles", "use the AppArmor profile RuntimeDefault or Localhost"),
    ("forbidden sysctls", "remove the unsafe securityContext.sysctls"),
    ("host namespaces", "remove hostNetwork, hostPID and hostIPC"),
    ("hostPath volumes", "replace each hostPath volume with an emptyDir or a claim"),
    ("hostPort", "remove each hostPort, and use a Service"),
    ("hostProcess", "remove securityContext.windowsOptions.hostProcess"),
    (
        "non-default capabilities",
        "remove the capabilities that it names from securityContext.capabilities.add",
    ),
    ("privileged", "remove securityContext.privileged"),
    ("probe or lifecycle host", "remove host from probes and lifecycle handlers"),
    ("procMount", "remove securityContext.procMount"),
    (
        "restricted volume types",
        "use only configMap, secret, emptyDir, projected, csi and claim volumes",
    ),
    ("runAsNonRoot != true", "set securityContext.runAsNonRoot: true"),
    ("runAsUser=0", "set securityContext.runAsUser to a user other than 0"),
    ("seLinuxOptions", "remove the custom user, role and type from securityContext.seLinuxOptions"),
    ("seccompProfile", "set securityContext.seccompProfile.type: RuntimeDefault"),
    (
        "unrestricted capabilities",
        "set securityContext.capabilities.drop: [ALL] in every container",
    ),
];

/// The checks that the restricted level takes over from the baseline as they are.
const OF_THE_BASELINE: [&str; 12] = [
    "forbidden AppArmor profile",
    "forbidden AppArmor profiles",
    "forbidden sysctls",
    "host namespaces",
    "hostPath volumes",
    "hostPort",
    "hostProcess",
    "non-default capabilities",
    "privileged",
    "probe or lifecycle host",
    "procMount",
    "seLinuxOptions",
];

/// The guardrail that holds these checks. Lifting the restricted one leaves those of the baseline
/// in force.
pub fn guardrail(level: &str, checks: &[String]) -> &'static str {
    let only_baseline =
        !checks.is_empty() && checks.iter().all(|check| OF_THE_BASELINE.contains(&check.as_str()));
    if level == "restricted" && !only_baseline { RESTRICTED } else { BASELINE }
}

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
