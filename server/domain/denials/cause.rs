//! The cause of a refusal, and what makes two refusals the same.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DenialKind, pod_security, workload};
use crate::domain::{
    admission::{CONNECTIONS, naming},
    clipped, listed,
    rbac::Right,
};

/// Quantities by resource, both spelled as in the message.
pub type Amounts = BTreeMap<String, String>;

/// A call that an authoriser refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Attempt {
    pub user: String,
    pub verb: String,
    /// Absent where the message does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// With its subresource, as in `pods/exec`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// In place of a resource, such as `/metrics`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Null at cluster scope.
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Rbac(Attempt),
    Escalation {
        user: Option<String>,
        /// How many rules the user lacks. Zero where the message does not list them.
        rules: usize,
    },
    Quota {
        /// Absent where a quota is required and there is none.
        quota: Option<String>,
        #[serde(default, skip_serializing_if = "Amounts::is_empty")]
        #[schema(value_type = HashMap<String, String>)]
        requested: Amounts,
        #[serde(default, skip_serializing_if = "Amounts::is_empty")]
        #[schema(value_type = HashMap<String, String>)]
        used: Amounts,
        #[serde(default, skip_serializing_if = "Amounts::is_empty")]
        #[schema(value_type = HashMap<String, String>)]
        limited: Amounts,
        /// The cluster has not counted the quota's use yet.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        status_unknown: bool,
    },
    QuotaUnspecified {
        quota: String,
        resources: Vec<String>,
    },
    LimitRange {
        faults: Vec<String>,
    },
    PodSecurity {
        /// Null for a PodSecurityPolicy or a security context constraint.
        level: Option<String>,
        checks: Vec<String>,
    },
    Policy {
        policy: String,
        binding: Option<String>,
        reason: String,
        /// Where it is one of Leasehold's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        guardrail: Option<String>,
    },
    Webhook {
        webhook: String,
        reason: String,
        /// Where it is one of Leasehold's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        guardrail: Option<String>,
    },
    WebhookDown {
        webhook: String,
    },
    NamespaceTerminating {
        namespace: String,
    },
    ServiceAccountMissing {
        namespace: Option<String>,
        service_account: String,
    },
    OwnerReference,
    Unknown {
        text: String,
    },
    Unschedulable,
    UnboundClaim,
    ImagePull {
        image: String,
    },
    ClassMissing {
        /// `PriorityClass` or `RuntimeClass`.
        class: String,
        name: String,
    },
    /// A webhook that may have side effects refuses every dry run.
    NoDryRun {
        webhook: String,
    },
    /// The cluster's provider keeps it from everyone, whatever their roles.
    ProviderManaged {
        namespace: Option<String>,
    },
}

impl Attempt {
    pub fn right(&self) -> Option<Right> {
        Some(Right::new(
            self.group.as_deref().unwrap_or_default(),
            self.resource.as_ref()?,
            &self.verb,
        ))
    }

    /// Such as `list deployments.apps`.
    pub fn deed(&self) -> String {
        let target = self.right().map(|right| right.qualified()).or(self.path.clone());
        format!("{} {}", self.verb, target.unwrap_or_default())
    }

    /// The namespace and the name of the ServiceAccount that called, if one did.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        workload::service_account(&self.user)
    }
}

impl Cause {
    /// The advice for any lack of rights in a frozen namespace.
    pub(crate) const FROZEN: &str = "The namespace is frozen, so nobody may write to it, and no right can be requested. An extend request thaws it.";

    pub fn policy(policy: String, binding: Option<String>, reason: String) -> Self {
        Self::Policy {
            guardrail: naming::guardrail_of(&policy).map(String::from),
            policy,
            binding,
            reason,
        }
    }

    /// The guardrail that an exception would have to lift.
    pub fn guardrail(&self) -> Option<&str> {
        match self {
            Self::Policy { guardrail, .. } | Self::Webhook { guardrail, .. } => {
                guardrail.as_deref()
            }
            Self::PodSecurity { level: Some(level), checks } => {
                Some(pod_security::guardrail(level, checks))
            }
            _ => None,
        }
    }

    /// The words of the policy or webhook that refused.
    pub(super) fn policy_reason(&self) -> Option<&str> {
        match self {
            Self::Policy { reason, .. } | Self::Webhook { reason, .. } => Some(reason),
            _ => None,
        }
    }

    pub fn kind(&self) -> DenialKind {
        match self {
            Self::Rbac(_) => DenialKind::Rbac,
            Self::Escalation { .. } => DenialKind::Escalation,
            Self::Quota { .. } => DenialKind::Quota,
            Self::QuotaUnspecified { .. } => DenialKind::QuotaUnspecified,
            Self::LimitRange { .. } => DenialKind::LimitRange,
            Self::PodSecurity { .. } => DenialKind::PodSecurity,
            Self::Policy { .. } => DenialKind::Policy,
            Self::Webhook { .. } => DenialKind::Webhook,
            Self::WebhookDown { .. } => DenialKind::WebhookDown,
            Self::NamespaceTerminating { .. } => DenialKind::NamespaceTerminating,
            Self::ServiceAccountMissing { .. } => DenialKind::ServiceAccountMissing,
            Self::OwnerReference => DenialKind::OwnerReference,
            Self::Unknown { .. } => DenialKind::Unknown,
            Self::Unschedulable => DenialKind::Unschedulable,
            Self::UnboundClaim => DenialKind::UnboundClaim,
            Self::ImagePull { .. } => DenialKind::ImagePull,
            Self::ClassMissing { .. } => DenialKind::ClassMissing,
            Self::NoDryRun { .. } => DenialKind::NoDryRun,
            Self::ProviderManaged { .. } => DenialKind::ProviderManaged,
        }
    }

    /// The quota, level, guardrail, policy, webhook or right that stood in the way. Trends are
    /// counted by it.
    pub fn rule(&self) -> String {
        match self {
            Self::Rbac(attempt) => attempt.deed(),
            Self::Policy { guardrail: Some(name), .. }
            | Self::Webhook { guardrail: Some(name), .. } => name.clone(),
            Self::Quota { quota: name, .. } | Self::PodSecurity { level: name, .. } => {
                name.clone().unwrap_or_default()
            }
            Self::QuotaUnspecified { quota: name, .. }
            | Self::Policy { policy: name, .. }
            | Self::Webhook { webhook: name, .. }
            | Self::NoDryRun { webhook: name }
            | Self::WebhookDown { webhook: name } => name.clone(),
            Self::ClassMissing { class, name } => format!("{class} {name}"),
            _ => String::new(),
        }
    }

    /// The same for every refusal with this cause, whatever the pod's name or the use of the
    /// moment.
    pub fn fingerprint(&self) -> String {
        let detail = match self {
            Self::Rbac(Attempt { user, namespace, .. }) => {
                format!("{user} {}", namespace.as_deref().unwrap_or("*"))
            }
            Self::Escalation { user, .. } => user.clone().unwrap_or_default(),
            Self::Quota { status_unknown, .. } => status_unknown.to_string(),
            Self::LimitRange { faults: parts } | Self::PodSecurity { checks: parts, .. } => {
                listed(parts)
            }
            Self::NamespaceTerminating { namespace: name }
            | Self::ServiceAccountMissing { service_account: name, .. }
            | Self::ImagePull { image: name } => name.clone(),
            Self::Unknown { text } => gist(text),
            Self::ProviderManaged { namespace } => namespace.clone().unwrap_or_default(),
            Self::Webhook { reason, guardrail: None, .. } => constraints(reason),
            // Each peer takes a connection of its own.
            _ if self.guardrail() == Some(CONNECTIONS) => {
                let reason = self.policy_reason().unwrap_or_default();
                let refused = reason.split(" is not approved").next().unwrap_or_default();
                clipped(refused.rsplit("] ").next().unwrap_or_default(), 200)
            }
            _ => String::new(),
        };
        format!("{} {} {detail}", self.kind(), self.rule())
    }

    /// Whether any new namespace gives this for a moment.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Quota { status_unknown, .. } => *status_unknown,
            Self::ServiceAccountMissing { service_account, .. } => service_account == "default",
            _ => false,
        }
    }

    /// Whether it is about who called, whatever the object.
    pub fn is_about_caller(&self) -> bool {
        matches!(self, Self::Rbac(_) | Self::Escalation { .. } | Self::ProviderManaged { .. })
    }

    /// Drops the words that a policy or a webhook chose, which may quote the object. False if there
    /// are none.
    pub fn drop_free_text(&mut self) -> bool {
        match self {
            Self::Policy { reason: text, .. }
            | Self::Webhook { reason: text, .. }
            | Self::Unknown { text } => {
                text.clear();
                true
            }
            _ => false,
        }
    }
}

/// One webhook may stand for many rules. GKE's Warden and Gatekeeper name theirs in brackets.
fn constraints(reason: &str) -> String {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[denied by ([a-z0-9.-]+)\]|(?:^| )\[([a-z][a-z0-9.-]+)\] ")
            .expect("it is fixed")
    });
    let names: BTreeSet<_> =
        NAMED.captures_iter(reason).map(|found| found.extract::<1>().1[0]).collect();
    listed(names)
}

/// A text without the names and numbers that change from one try to the next.
fn gist(text: &str) -> String {
    let unquoted = text.split('"').step_by(2).flat_map(str::split_whitespace);
    let steady = unquoted.filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '-'));
    clipped(&steady.collect::<Vec<_>>().join(" "), 200)
}
