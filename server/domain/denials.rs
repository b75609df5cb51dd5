//! Reads why a cluster refused something, and groups refusals by their cause.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    listed,
    quantity::Quantity,
    resources::{self, Resources, amount},
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, sqlx::Type, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum DenialKind {
    Quota,
    QuotaUnspecified,
    LimitRange,
    PodSecurity,
}

impl DenialKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Quota => "Over quota",
            Self::QuotaUnspecified => "Resources not stated",
            Self::LimitRange => "Outside the limit range",
            Self::PodSecurity => "Pod Security",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Quota { quota: String, requested: Resources, used: Resources, limited: Resources },
    QuotaUnspecified { quota: String, resources: Vec<String> },
    LimitRange { faults: Vec<String> },
    PodSecurity { level: String, checks: Vec<String> },
}

/// What to do about a denial.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remedy {
    pub text: String,
    /// The quota to request, where that mends it.
    #[schema(value_type = Option<HashMap<String, Quantity>>)]
    pub quota: Option<Resources>,
}

macro_rules! patterns {
    ($($name:ident = $pattern:expr;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());)*
    };
}

patterns! {
    EXCEEDED = r"[Ee]xceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: (\S+)";
    UNSPECIFIED = r"failed quota: ([^:]+): must specify (.+)";
    BOUND = r"(?:m(?:ax|in)imum \S+ usage per \w+ is [0-9.]+[a-zA-Z]*|\S+ max limit to request ratio per \w+ is [0-9.]+[a-z]*)";
    ABOVE_DEFAULT = r"must be less than or equal to (\S+) limit";
    VIOLATES = r#"violates PodSecurity "(\w+):[^"]*": (.+)"#;
    DETAIL = r" \((?:[^()]|\([^()]*\))*\)";
}

fn amounts(text: &str) -> Resources {
    let pair = |pair: &str| {
        let (key, quantity) = pair.split_once('=')?;
        Some((resources::canonical(key), quantity.parse().ok()?))
    };
    text.split(',').filter_map(pair).collect()
}

fn in_order(items: impl Iterator<Item = String>) -> Vec<String> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

impl Cause {
    /// The cause in an API server's message, if it is one of these.
    pub fn read(message: &str) -> Option<Self> {
        if let Some(found) = EXCEEDED.captures(message) {
            let [requested, used, limited] = [2, 3, 4].map(|group| amounts(&found[group]));
            return Some(Self::Quota { quota: found[1].into(), requested, used, limited });
        }
        if let Some(found) = UNSPECIFIED.captures(message) {
            // Newer servers write "limits.cpu for: a,b; limits.memory for: a"; older ones a plain list.
            let lists = found[2].split(';').filter_map(|part| part.split_whitespace().next());
            let resources = in_order(lists.flat_map(|list| list.split(',')).map(String::from));
            return Some(Self::QuotaUnspecified { quota: found[1].into(), resources });
        }
        if let Some(found) = VIOLATES.captures(message) {
            let checks = in_order(DETAIL.replace_all(&found[2], "").split(", ").map(String::from));
            return Some(Self::PodSecurity { level: found[1].into(), checks });
        }
        let bounds = BOUND.find_iter(message).map(|found| found.as_str().trim_matches(['[', '.']).to_owned());
        let defaults = ABOVE_DEFAULT.captures_iter(message);
        let faults = in_order(
            bounds.chain(defaults.map(|found| format!("the {} request is above the default limit", &found[1]))),
        );
        (!faults.is_empty()).then_some(Self::LimitRange { faults })
    }

    pub fn kind(&self) -> DenialKind {
        match self {
            Self::Quota { .. } => DenialKind::Quota,
            Self::QuotaUnspecified { .. } => DenialKind::QuotaUnspecified,
            Self::LimitRange { .. } => DenialKind::LimitRange,
            Self::PodSecurity { .. } => DenialKind::PodSecurity,
        }
    }

    /// The same for every refusal of one workload with this cause, whatever the pod's name or the use of the moment.
    pub fn fingerprint(&self) -> String {
        let detail = match self {
            Self::Quota { quota, .. } | Self::QuotaUnspecified { quota, .. } => quota.clone(),
            Self::LimitRange { faults } => listed(faults),
            Self::PodSecurity { level, checks } => format!("{level} {}", listed(checks)),
        };
        format!("{} {detail}", self.kind())
    }

    pub fn explanation(&self) -> String {
        match self {
            Self::Quota { requested, used, limited, .. } => {
                let line = |(key, more): (&String, &Quantity)| {
                    format!(
                        "It needs {more} more {key}, and {} of {} is in use.",
                        amount(used, key),
                        amount(limited, key)
                    )
                };
                requested.iter().map(line).collect::<Vec<_>>().join(" ")
            }
            Self::QuotaUnspecified { quota, resources } => {
                format!("The quota {quota} counts {}, which a container does not state.", listed(resources))
            }
            Self::LimitRange { faults } => format!("It breaks the namespace's limit range: {}.", listed(faults)),
            Self::PodSecurity { level, checks } => format!("The {level} level does not allow: {}.", listed(checks)),
        }
    }

    pub fn remedy(&self) -> Remedy {
        let (text, quota) = match self {
            Self::Quota { quota, requested, used, .. } if quota == super::bundles::NAME => {
                let needed = requested.iter().map(|(key, more)| (key.clone(), more.plus(amount(used, key)))).collect();
                let text = format!(
                    "Free some of the quota, or request more: one more needs {}.",
                    resources::in_words(&needed)
                );
                (text, Some(needed))
            }
            Self::Quota { quota, .. } => (
                format!("Leasehold did not make the quota {quota}. Free some of it, or ask its owner to raise it."),
                None,
            ),
            Self::QuotaUnspecified { resources, .. } => {
                (format!("Set {} under resources in every container.", listed(resources)), None)
            }
            Self::LimitRange { .. } => (
                "Give each container a request and a limit within the range, with the limit no lower than the request."
                    .into(),
                None,
            ),
            Self::PodSecurity { .. } => {
                ("Change the settings that the cluster's message names in the pod template.".into(), None)
            }
        };
        Remedy { text, quota }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(message: &str) -> String {
        Cause::read(message).unwrap().explanation()
    }

    #[test]
    fn pod_names_and_use_do_not_split_a_cause() {
        let message = |pod: &str, used: &str| {
            format!(
                r#"Error creating: pods "{pod}" is forbidden: exceeded quota: leasehold, requested: requests.cpu=600m, used: requests.cpu={used}, limited: requests.cpu=1"#
            )
        };
        let [first, second] = [message("a-1", "600m"), message("a-2", "700m")].map(|text| Cause::read(&text).unwrap());
        assert_eq!(first.fingerprint(), second.fingerprint());
        assert_eq!(first.explanation(), "It needs 600m more requests.cpu, and 600m of 1 is in use.");
        assert_eq!(resources::in_words(&first.remedy().quota.unwrap()), "requests.cpu 1.2");
    }

    #[test]
    fn old_and_new_wordings_are_read() {
        for list in ["limits.cpu,limits.memory", "limits.cpu for: a,b; limits.memory for: a"] {
            let text = explained(&format!("is forbidden: failed quota: q: must specify {list}"));
            assert!(text.contains("counts limits.cpu, limits.memory,"), "{text}");
        }
        let text = explained(
            "is forbidden: [maximum cpu usage per Container is 2, but limit is 4, minimum memory usage per Pod is 6Mi.  No request is specified]",
        );
        assert!(text.ends_with("maximum cpu usage per Container is 2, minimum memory usage per Pod is 6Mi."), "{text}");
        let text = explained(
            r#"violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true), privileged (containers "a", "b" must not set securityContext.privileged=true)"#,
        );
        assert_eq!(text, "The baseline level does not allow: host namespaces, privileged.");
        assert_eq!(Cause::read("is forbidden: status unknown for quota: leasehold"), None);
    }
}
