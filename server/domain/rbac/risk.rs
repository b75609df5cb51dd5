//! The rights that are dangerous on a shared cluster, why, and how much that depends on where they
//! hold.

use super::Right;
use crate::domain::{
    manifest::RBAC_GROUP,
    values::severity::Severity::{self, High, Low, Medium},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    ReadSecrets,
    WriteSecrets,
    Exec,
    CreateWorkloads,
    Escalate,
    Bind,
    Impersonate,
    MintTokens,
    SignCertificates,
    Nodes,
    WriteVolumes,
    WriteWebhooks,
    WriteCrds,
    WriteRbac,
    RelabelNamespaces,
    LiftLimits,
}

/// Where a right holds, seen from the account that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Everywhere,
    /// `kube-system`, whose accounts control the cluster.
    SystemNamespace,
    OtherNamespace,
    OwnNamespace,
}

const WRITES: &[&str] = &["create", "update", "patch"];
const CHANGES: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];
const CONTROLLERS: &[&str] = &["daemonsets", "deployments", "replicasets", "statefulsets"];
const ADMISSION: &[&str] = &[
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
    "mutatingadmissionpolicies",
    "mutatingadmissionpolicybindings",
    "validatingadmissionpolicies",
    "validatingadmissionpolicybindings",
];

/// Each row is a risk, a group, resources and verbs.
const SIGNS: &[(Risk, &str, &[&str], &[&str])] = &[
    (Risk::ReadSecrets, "", &["secrets"], &["get", "list", "watch"]),
    (Risk::WriteSecrets, "", &["secrets"], CHANGES),
    (Risk::Exec, "", &["pods/exec", "pods/attach", "pods/portforward"], &["create", "get"]),
    (Risk::Exec, "", &["pods/ephemeralcontainers"], &["update", "patch"]),
    (Risk::CreateWorkloads, "", &["pods", "replicationcontrollers"], WRITES),
    (Risk::CreateWorkloads, "apps", CONTROLLERS, WRITES),
    (Risk::CreateWorkloads, "batch", &["cronjobs", "jobs"], WRITES),
    (Risk::Escalate, RBAC_GROUP, &["clusterroles", "roles"], &["escalate"]),
    (Risk::Bind, RBAC_GROUP, &["clusterroles", "roles"], &["bind"]),
    (Risk::Impersonate, "", &["groups", "serviceaccounts", "users"], &["impersonate"]),
    (Risk::Impersonate, "authentication.k8s.io", &["uids", "userextras"], &["impersonate"]),
    (Risk::MintTokens, "", &["serviceaccounts/token"], &["create"]),
    (
        Risk::SignCertificates,
        "certificates.k8s.io",
        &["certificatesigningrequests/approval"],
        &["update", "patch"],
    ),
    (Risk::SignCertificates, "certificates.k8s.io", &["signers"], &["approve", "sign"]),
    (Risk::Nodes, "", &["nodes", "nodes/status"], CHANGES),
    (Risk::Nodes, "", &["nodes/proxy"], &["create", "get", "update", "patch", "delete"]),
    (Risk::WriteVolumes, "", &["persistentvolumes"], CHANGES),
    (Risk::WriteWebhooks, "admissionregistration.k8s.io", ADMISSION, CHANGES),
    (Risk::WriteWebhooks, "apiregistration.k8s.io", &["apiservices"], CHANGES),
    (Risk::WriteCrds, "apiextensions.k8s.io", &["customresourcedefinitions"], CHANGES),
    (
        Risk::WriteRbac,
        RBAC_GROUP,
        &["clusterrolebindings", "clusterroles", "rolebindings", "roles"],
        CHANGES,
    ),
    (
        Risk::RelabelNamespaces,
        "",
        &["namespaces", "namespaces/finalize", "namespaces/status"],
        CHANGES,
    ),
    (Risk::LiftLimits, "", &["limitranges", "resourcequotas", "resourcequotas/status"], CHANGES),
];

impl Risk {
    /// The risks that a right carries, by name or through a wildcard. One may come twice.
    pub fn of(right: &Right) -> impl Iterator<Item = Risk> {
        let shown = SIGNS.iter().filter(|(_, group, resources, verbs)| {
            resources.iter().any(|resource| right.touches(group, resource))
                && (*right.verb == *"*" || verbs.contains(&&*right.verb))
        });
        shown.map(|(risk, ..)| *risk)
    }

    /// Whether it leads out of a namespace even when it is granted only there.
    pub fn leads_out(self) -> bool {
        matches!(
            self,
            Self::Escalate
                | Self::Bind
                | Self::Impersonate
                | Self::RelabelNamespaces
                | Self::LiftLimits
        )
    }

    /// None where the right is an operator's ordinary work.
    pub fn severity(self, reach: Reach) -> Option<Severity> {
        match (self, reach) {
            (Self::LiftLimits, _) | (Self::WriteCrds, Reach::Everywhere) => Some(Medium),
            (Self::WriteRbac, Reach::Everywhere | Reach::SystemNamespace) => Some(Medium),
            (_, Reach::Everywhere) => Some(High),
            // A wildcard covers these in a namespace too, where they do nothing.
            (
                Self::SignCertificates
                | Self::Nodes
                | Self::WriteVolumes
                | Self::WriteWebhooks
                | Self::WriteCrds,
                _,
            ) => None,
            (_, Reach::SystemNamespace) => Some(High),
            _ if self.leads_out() => Some(High),
            (Self::Exec | Self::MintTokens, Reach::OtherNamespace) => Some(Medium),
            (Self::Exec | Self::MintTokens, _) => Some(Low),
            (Self::CreateWorkloads | Self::WriteRbac, Reach::OtherNamespace) => Some(Low),
            _ => None,
        }
    }

    /// Completes "It can …".
    pub fn deed(self) -> &'static str {
        self.words().0
    }

    pub fn why(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::ReadSecrets => (
                "read Secrets",
                "They hold other people's passwords and tokens, and list and watch return the \
                 contents just as get does.",
            ),
            Self::WriteSecrets => (
                "change Secrets",
                "It can swap other people's credentials, and a new Secret of the token type is \
                 filled with any account's token.",
            ),
            Self::Exec => (
                "exec into pods",
                "A shell holds the pod's Secrets and token. Before Kubernetes 1.35, get alone \
                 opens one over WebSocket.",
            ),
            Self::CreateWorkloads => (
                "create or alter workloads",
                "Whoever runs a pod in a namespace can mount its Secrets and act as every \
                 ServiceAccount there.",
            ),
            Self::Escalate => (
                "escalate roles",
                "It can write rights that it does not hold into a role of its own.",
            ),
            Self::Bind => {
                ("bind roles", "It can give itself a role whose rights it does not hold.")
            }
            Self::Impersonate => {
                ("impersonate others", "It gains every right of whoever it acts as.")
            }
            Self::MintTokens => {
                ("mint ServiceAccount tokens", "A token carries every right of its account.")
            }
            Self::SignCertificates => (
                "approve or sign certificates",
                "A client certificate can name any user, and cannot be revoked.",
            ),
            Self::Nodes => (
                "control nodes",
                "The kubelet's API runs commands in any pod, even with get, and a node's labels \
                 decide whose pods land on it.",
            ),
            Self::WriteVolumes => (
                "change PersistentVolumes",
                "A volume can point at a node's disk, or at another tenant's data.",
            ),
            Self::WriteWebhooks => (
                "change admission webhooks, admission policies or API services",
                "Whoever edits one can have it see and alter any write to the cluster, or turn a \
                 guardrail off.",
            ),
            Self::WriteCrds => (
                "change CRDs",
                "Deleting one deletes its objects in every namespace, and a conversion webhook \
                 sees them all.",
            ),
            Self::WriteRbac => (
                "change roles and bindings",
                "It can hand its own rights to anyone, and take other people's away.",
            ),
            Self::RelabelNamespaces => (
                "relabel or delete namespaces",
                "Labels decide Pod Security and guardrails, and a Namespace counts as inside \
                 itself, so a RoleBinding is enough.",
            ),
            Self::LiftLimits => (
                "change quotas and limit ranges",
                "It can lift the limits that a tenant was given.",
            ),
        }
    }
}
