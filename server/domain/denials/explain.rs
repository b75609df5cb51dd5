//! Each cause in plain words, and what to do about it where nothing more is known.

use super::{Attempt, Cause, pod_security};
use crate::domain::{
    listed,
    manifest::{Catalog, KindScope},
    quota::quantity::Quantity,
};

const BY_THE_PROVIDER: &str = "No role can allow this. Use one of your own namespaces instead. For a leader's lock, the program usually has a setting for its namespace.";
/// In the refusals of GKE Autopilot, AKS Automatic and Red Hat's managed OpenShift.
const OF_PROVIDERS: [&str; 3] =
    ["managed-namespaces-limitation", "aks-managed-protect-system-namespace", "Red Hat managed"];

fn because(reason: &str) -> String {
    match reason.trim_end_matches(['.', ' ']) {
        "" | "without explanation" => ".".into(),
        reason => format!(": {reason}."),
    }
}

impl Cause {
    pub fn explanation(&self) -> String {
        match self {
            Self::Rbac(attempt) => {
                format!("{} may not {}{}.", attempt.who(), attempt.deed(), attempt.place())
            }
            Self::Escalation { user, .. } => {
                format!(
                    "{} tried to grant rights without holding them.",
                    user.as_deref().unwrap_or("Someone")
                )
            }
            Self::Quota { quota: None, .. } => {
                "This needs a quota that covers it, and the namespace has none.".into()
            }
            Self::Quota { quota: Some(quota), status_unknown: true, .. } => {
                format!(
                    "The cluster has not counted the use of the quota {quota}, and admits nothing \
                     until it has."
                )
            }
            Self::Quota { quota: Some(quota), requested, .. } if requested.is_empty() => {
                format!("The quota {quota} has no room for it.")
            }
            Self::Quota { requested, used, limited, .. } => {
                let line =
                    |(key, more): (&String, &String)| match used.get(key).zip(limited.get(key)) {
                        Some((used, limit)) => {
                            let used = in_unit_of(limit, used);
                            format!("It needs {more} more {key}, and {used} of {limit} is in use.")
                        }
                        None => format!("It needs {more} more {key}."),
                    };
                requested.iter().map(line).collect::<Vec<_>>().join(" ")
            }
            Self::QuotaUnspecified { quota, resources } => {
                format!(
                    "The quota {quota} counts {}, which a container does not state.",
                    listed(resources)
                )
            }
            Self::LimitRange { faults } => {
                format!("It breaks the namespace's limit range: {}.", listed(faults))
            }
            Self::PodSecurity { level: None, .. } => "No pod security policy or security context \
                                                      constraint that its account may use admits \
                                                      the pod."
                .into(),
            Self::PodSecurity { level: Some(level), checks } if checks.is_empty() => {
                format!("The {level} level does not allow the pod.")
            }
            Self::PodSecurity { level: Some(level), checks } => {
                format!("The {level} level does not allow: {}.", listed(checks))
            }
            Self::Policy { guardrail: Some(name), reason, .. }
            | Self::Webhook { guardrail: Some(name), reason, .. } => {
                format!("It breaks the guardrail {name}{}", because(reason))
            }
            Self::Policy { policy, reason, .. } => {
                format!("It breaks the policy {policy}{}", because(reason))
            }
            Self::Webhook { webhook, reason, .. } => {
                format!("The webhook {webhook} refused it{}", because(reason))
            }
            Self::WebhookDown { webhook } => {
                format!("The webhook {webhook} did not answer the API server.")
            }
            Self::NamespaceTerminating { namespace } => {
                format!(
                    "The namespace {namespace} is being deleted, so nothing new can be made in it."
                )
            }
            Self::ServiceAccountMissing { service_account, .. } => {
                format!(
                    "The pod runs as the ServiceAccount {service_account}, which does not exist \
                     or has no token."
                )
            }
            Self::OwnerReference => "Its writer may not set this owner reference.".into(),
            Self::Unknown { text } => {
                format!(
                    "The cluster refused it in words that Leasehold does not know{}",
                    because(text)
                )
            }
            Self::Unschedulable => "The pod was admitted, but no node can take it.".into(),
            Self::UnboundClaim => "The pod was admitted, but waits for a volume claim that is \
                                   missing or unbound."
                .into(),
            Self::ImagePull { image } => {
                format!("The pod was admitted, but its image {image} cannot be pulled.")
            }
            Self::ClassMissing { class, name } => {
                format!("The pod names the {class} {name}, which the cluster does not have.")
            }
            Self::NoDryRun { webhook } => format!(
                "The webhook {webhook} does not support dry runs, so the API server refused this one."
            ),
            Self::ProviderManaged { namespace: Some(namespace) } => format!(
                "The cluster's provider manages the namespace {namespace}, and lets nobody else write there."
            ),
            Self::ProviderManaged { namespace: None } => {
                "The cluster's provider manages this, and lets nobody else do it.".into()
            }
        }
    }

    fn guards_a_providers_namespace(&self) -> bool {
        let words = format!("{} {}", self.rule(), self.policy_reason().unwrap_or_default());
        OF_PROVIDERS.iter().any(|mark| words.contains(mark))
    }

    pub fn advice(&self) -> String {
        match self {
            Self::Rbac(attempt) => attempt.advice(),
            Self::Escalation { .. } => "Remove the rules that the message lists from the role, or \
                                        first request them for the one who grants."
                .into(),
            Self::Quota { status_unknown: true, .. } => {
                "A new quota does this for a moment. If it lasts, an admin should check the \
                 controller manager, and that every resource in the quota is still served."
                    .into()
            }
            Self::Quota { quota: None, .. } => {
                "Use another priority class, or ask an admin for a quota with this scope.".into()
            }
            Self::Quota { .. } => {
                "Free some of the quota, ask for less in the manifest, or request more.".into()
            }
            Self::QuotaUnspecified { resources, .. } => {
                format!(
                    "Set {} under resources in every container, init containers included.",
                    listed(resources)
                )
            }
            Self::LimitRange { faults } => {
                format!("Under resources, {}.", joined(faults.iter().map(|it| within(it))))
            }
            Self::PodSecurity { checks, .. } if checks.is_empty() => {
                "Change the settings that the cluster's message names in the pod template.".into()
            }
            Self::PodSecurity { checks, .. } => {
                format!(
                    "In the pod template, {}.",
                    joined(checks.iter().map(|check| pod_security::change(check)))
                )
            }
            Self::ProviderManaged { .. } => BY_THE_PROVIDER.into(),
            Self::Policy { .. } | Self::Webhook { .. } if self.guards_a_providers_namespace() => BY_THE_PROVIDER.into(),
            Self::ClassMissing { class, .. } => {
                let field = if class == "RuntimeClass" { "runtimeClassName" } else { "priorityClassName" };
                format!("Remove {field} from the pod template, or name a class that the cluster has. Only an admin can make one.")
            }
            Self::NoDryRun { .. } => "The manifest is not at fault. Apply it without a dry run, or have the webhook's owner set its sideEffects to None or NoneOnDryRun.".into(),
            Self::Policy { .. } | Self::Webhook { .. } => {
                "Change the manifest as the reason says.".into()
            }
            Self::WebhookDown { .. } => "The manifest is not at fault. Whoever runs the webhook \
                                         should check its pods, Service and certificate."
                .into(),
            Self::NamespaceTerminating { .. } => {
                "Stop what writes to it, or use another namespace.".into()
            }
            Self::ServiceAccountMissing { service_account, .. } => {
                format!(
                    "Create the ServiceAccount {service_account}, or correct serviceAccountName \
                     in the pod template."
                )
            }
            Self::OwnerReference => "Its account needs update on the owner's finalizers \
                                     subresource to set blockOwnerDeletion, and delete on the \
                                     object to change its owners. Request that, or leave the \
                                     reference out."
                .into(),
            Self::Unknown { .. } => "Show the cluster's words to an admin.".into(),
            Self::Unschedulable => "More quota does not help. Lower its requests, loosen its \
                                    selectors, or ask an admin for nodes."
                .into(),
            Self::UnboundClaim => {
                "Check that the claim exists, and that its storage class does.".into()
            }
            Self::ImagePull { .. } => {
                "Check the image's name and tag, and the pod's imagePullSecrets.".into()
            }
        }
    }
}

fn joined(changes: impl Iterator<Item = String>) -> String {
    changes.collect::<Vec<_>>().join("; ")
}

/// The change that meets one bound of a LimitRange.
fn within(fault: &str) -> String {
    match fault.split(' ').collect::<Vec<_>>()[..] {
        ["maximum", resource, _, _, per, _, amount] => {
            format!("ask for at most {amount} of {resource} for each {per}")
        }
        ["minimum", resource, _, _, per, _, amount] => {
            format!("request at least {amount} of {resource} for each {per}")
        }
        [resource, "max", .., ratio] => {
            format!("keep the {resource} limit within {ratio} times the request")
        }
        [_, resource, ..] => format!("set a {resource} limit that is no lower than the request"),
        _ => fault.into(),
    }
}

impl Attempt {
    fn who(&self) -> String {
        self.service_account().map_or_else(
            || self.user.clone(),
            |(home, name)| format!("The ServiceAccount {home}/{name}"),
        )
    }

    fn place(&self) -> String {
        match (&self.namespace, &self.resource) {
            (Some(namespace), _) => format!(" in {namespace}"),
            (None, Some(_)) => " at cluster scope".into(),
            (None, None) => String::new(),
        }
    }

    /// Whether it lists, in every namespace at once, what it could list in each of its own.
    pub fn lists_everywhere(&self) -> bool {
        let scope =
            self.right().map(|right| Catalog::default().scope(&right.group, right.parent()));
        self.namespace.is_none()
            && matches!(self.verb.as_str(), "list" | "watch")
            && scope.is_some_and(|scope| scope != Some(KindScope::Cluster))
    }

    fn is_about(&self, resource: &str) -> bool {
        self.resource.as_deref() == Some(resource)
    }

    /// Whether it is what a chart or a manifest needs at cluster scope, and not someone's look
    /// around.
    pub(crate) fn is_part_of_an_install(&self) -> bool {
        let installed = [
            "apiservices",
            "clusterrolebindings",
            "clusterroles",
            "customresourcedefinitions",
            "ingressclasses",
            "mutatingwebhookconfigurations",
            "priorityclasses",
            "storageclasses",
            "validatingwebhookconfigurations",
        ];
        let writes = matches!(self.verb.as_str(), "create" | "update" | "patch");
        let is_installed = installed.iter().any(|resource| self.is_about(resource));
        (is_installed && (writes || self.verb == "get")) || (self.is_about("namespaces") && writes)
    }

    fn advice(&self) -> String {
        match (&self.namespace, self.service_account()) {
            _ if self.user == "system:anonymous" => {
                "The call carried no credential. Sign in, or send a token.".into()
            }
            _ if self.is_about("namespaces") && self.is_part_of_an_install() => {
                "Only Leasehold makes and changes namespaces. With Helm, drop --create-namespace, and leave any Namespace out of the chart. For another namespace or other labels, make a request.".into()
            }
            _ if self.is_part_of_an_install() => {
                let resource = self.resource.as_deref().unwrap_or_default();
                format!("No namespace can grant this, since {resource} belong to the whole cluster. Most charts can do without them: look for a value such as rbac.namespaced, rbac.clusterWide or crds.install, or pass --skip-crds. If it is an operator, ask an admin to add it to the catalogue.")
            }
            (Some(namespace), _) => format!("Request the right to {} in {namespace}.", self.deed()),
            (None, Some(_)) if self.lists_everywhere() => {
                "It lists across the whole cluster, which would show it every tenant's objects. \
                 Set its watch namespaces instead, with a flag or a variable such as \
                 WATCH_NAMESPACE."
                    .into()
            }
            (None, None) if self.lists_everywhere() => {
                "Name one of your namespaces instead of listing them all.".into()
            }
            (None, _) => "No namespace can grant this. Do without it, or ask an admin.".into(),
        }
    }
}

/// Both are as the cluster wrote them.
fn in_unit_of(limit: &str, amount: &str) -> String {
    match (amount.parse::<Quantity>(), limit.parse()) {
        (Ok(amount), Ok(limit)) => amount.beside(limit),
        (Err(_), _) | (_, Err(_)) => amount.into(),
    }
}
