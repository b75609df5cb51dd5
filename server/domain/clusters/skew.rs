//! Kubernetes' rules on how far kubelets and kubectl may be from the API server.

use crate::domain::crds::Version;

/// Why this kubelet is not supported, if it is not.
pub fn kubelet(server: Version, kubelet: Version) -> Option<String> {
    let most = if kubelet.minor < 25 { 2 } else { 3 };
    match server.minor.checked_sub(kubelet.minor) {
        None => Some(format!("A kubelet must not be newer than the API server, {server}.")),
        Some(behind) => (behind > most).then(|| {
            format!("It is {behind} minor versions behind the API server, and may be {most}.")
        }),
    }
}

pub fn kubectl(server: Version, kubectl: Version) -> Option<String> {
    let (apart, minor) = (server.minor.abs_diff(kubectl.minor), server.minor);
    (apart > 1).then(|| {
        format!(
            "It is {apart} minor versions from the API server. Use kubectl 1.{} to 1.{}.",
            minor - 1,
            minor + 1
        )
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_allowed_distance_depends_on_the_component_and_its_age() {
        let judge = |rule: fn(_, _) -> Option<String>, server: &str, other: &str| {
            rule(server.parse().unwrap(), other.parse().unwrap())
        };
        assert_eq!(judge(super::kubelet, "1.34.3", "v1.31.0-eks"), None);
        assert!(judge(super::kubelet, "1.27", "1.24").unwrap().contains("3 minor versions behind"));
        assert!(judge(super::kubelet, "1.18.8", "1.19").unwrap().contains("must not be newer"));
        assert_eq!(judge(super::kubectl, "1.18.8", "1.19.2"), None);
        assert!(
            judge(super::kubectl, "1.18.8", "1.34").unwrap().contains("Use kubectl 1.17 to 1.19")
        );
    }
}
