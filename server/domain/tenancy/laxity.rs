//! Compares how much two profiles let a tenant do.

use super::profile::{Isolation, PodSecurity, ProfileSpec};
use crate::domain::admission::Enforcement;

impl ProfileSpec {
    /// Each way in which this profile allows more than `other`, in words. Quota is left out, since
    /// the budget bounds it and a workflow's condition sees it.
    pub(crate) fn laxer_than(&self, other: &Self) -> Vec<String> {
        let mut ways = Vec::new();
        if strictness(self.pod_security) < strictness(other.pod_security) {
            let (from, to) = (other.pod_security, self.pod_security);
            ways.push(format!("Pod Security goes from {from} to {to}"));
        }
        if openness(self.network) > openness(other.network) {
            ways.push(format!("network isolation goes from {} to {}", other.network, self.network));
        }
        let guardrails = self.enforced();
        for (name, before) in other.enforced() {
            let after = guardrails.get(name).copied().unwrap_or(Enforcement::Off);
            // Enforcements are ordered from the strictest.
            if after > before {
                ways.push(format!("the guardrail {name} goes from {before} to {after}"));
            }
        }
        for (resource, highest) in &other.max_limits {
            if self.max_limits.get(resource).is_none_or(|limit| limit > highest) {
                ways.push(format!("a container's {resource} limit may pass {highest}"));
            }
        }
        // The platform's own labels and defaults may place pods, or select policies of its own.
        let imposed = [
            ("label", &other.labels, &self.labels),
            ("annotation", &other.annotations, &self.annotations),
            ("node selector", &other.pod_defaults.node_selector, &self.pod_defaults.node_selector),
        ];
        for (noun, before, after) in imposed {
            for (key, value) in before {
                if after.get(key) != Some(value) {
                    ways.push(format!("the profile's {noun} {key}={value} goes"));
                }
            }
        }
        let tolerated = &other.pod_defaults.tolerations;
        if self.pod_defaults.tolerations.iter().any(|toleration| !tolerated.contains(toleration)) {
            ways.push("pods get other tolerations".into());
        }
        ways.extend(self.reaches_past(other));
        ways
    }

    /// What this profile lets a namespace get or reach, and `other` does not.
    fn reaches_past(&self, other: &Self) -> Vec<String> {
        let mut ways = Vec::new();
        for source in self.copies.iter().filter(|source| !other.copies.contains(source)) {
            ways.push(format!("it gets a copy of the {source}"));
        }
        for grant in self.grants.iter().filter(|grant| !other.grants.contains(grant)) {
            ways.push(format!("{} gets the role {}", grant.subject, grant.role));
        }
        if self.objects != other.objects {
            ways.push("it gets other objects".into());
        }
        if self.guardrail_params != other.guardrail_params {
            ways.push("its guardrails get other params".into());
        }
        if let Some(limit) = &other.egress
            && !self.egress.as_ref().is_some_and(|egress| egress.is_within(limit))
        {
            ways.push("its pods can reach more".into());
        }
        ways
    }
}

fn strictness(level: PodSecurity) -> u8 {
    match level {
        PodSecurity::Privileged => 0,
        PodSecurity::Baseline => 1,
        PodSecurity::Restricted => 2,
    }
}

fn openness(isolation: Isolation) -> u8 {
    match isolation {
        Isolation::Namespace => 0,
        Isolation::Tenant => 1,
        Isolation::Open => 2,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn laxer(after: Value, before: Value) -> Vec<String> {
        let read = |spec| serde_json::from_value::<ProfileSpec>(spec).unwrap();
        read(after).laxer_than(&read(before))
    }

    #[test]
    fn only_what_allows_more_is_laxer() {
        let strict = json!({
            "network": "namespace",
            "max_limits": {"cpu": "2"},
            "labels": {"mesh": "on"},
            "quota": {"pods": "5"},
        });
        let lax = json!({"guardrails": {"no-node-ports": "warn"}, "quota": {"pods": "50"}});
        assert_eq!(
            laxer(lax.clone(), strict.clone()),
            [
                "network isolation goes from namespace to tenant",
                "the guardrail no-node-ports goes from deny to warn",
                "a container's cpu limit may pass 2",
                "the profile's label mesh=on goes",
            ]
        );
        assert!(laxer(strict, lax).is_empty());
        let privileged = laxer(json!({"pod_security": "privileged"}), json!({}));
        assert_eq!(privileged[0], "Pod Security goes from baseline to privileged");
    }
}
