//! The table of what a namespace's bundle can hold.
//!
//! Paths, the order of applying, watches, comparison and Leasehold's own rights all come from it.

use serde_json::Value;
use strum::VariantArray;

use super::{Extra, NAME, kind_of, name_of, namespace_of};
use crate::domain::{manifest::RBAC_GROUP, network::CONNECTION_POLICY, values::labels};

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(crate) enum BundleKind {
    Namespace,
    ResourceQuota,
    LimitRange,
    NetworkPolicy,
    Role,
    ClusterRole,
    RoleBinding,
    ClusterRoleBinding,
}

/// All that Leasehold knows of one kind. No field has a default.
pub(crate) struct KindRow {
    pub name: &'static str,
    pub group: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub scope: Scope,
    pub stage: Stage,
    pub watch: Watch,
    pub comparison: Comparison,
    /// What Leasehold's ClusterRole allows on it.
    pub verbs: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// The namespace itself.
    Namespace,
    /// Inside the namespace, and deleted with it.
    Namespaced,
    /// It outlives the namespace, unless Leasehold deletes it.
    Cluster {
        /// Reads from an object which namespace's bundle it would belong to.
        home: fn(&Value) -> Option<&str>,
    },
}

/// The order of applying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Namespace,
    Quota,
    Rules,
    /// Bindings are applied last, so that nobody is in a namespace before its limits are. They
    /// are taken away first.
    Access,
}

/// Which objects of a kind the reconciler follows.
#[derive(Clone, Copy)]
pub(crate) enum Watch {
    /// Other people's too, since budgets, the access review and a namespace's reach count them.
    All,
    /// Those that match a label selector.
    Labelled(&'static str),
}

/// When a live object counts as what its bundle says.
#[derive(Clone, Copy)]
pub(crate) enum Comparison {
    /// It has every field that the bundle names, and may have more.
    Fields,
    /// The same, and it may spell quantities its own way.
    Amounts,
    /// The same as `Fields`, but nothing may be added under this path, where it would widen access.
    ExactAt(&'static [&'static str]),
}

pub(crate) const MANAGED_SELECTOR: &str = "app.kubernetes.io/managed-by=leasehold";
const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";
pub(crate) const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];
/// `bind` and `escalate` hand out rights without holding them.
const MANAGE_ROLES: &[&str] =
    &["get", "list", "watch", "create", "patch", "delete", "bind", "escalate"];

impl BundleKind {
    pub const fn row(self) -> &'static KindRow {
        match self {
            Self::Namespace => &KindRow {
                name: "Namespace",
                group: "",
                api_version: "v1",
                plural: "namespaces",
                scope: Scope::Namespace,
                stage: Stage::Namespace,
                watch: Watch::Labelled(labels::TENANT),
                comparison: Comparison::Fields,
                verbs: MANAGE,
            },
            Self::ResourceQuota => &KindRow {
                name: "ResourceQuota",
                group: "",
                api_version: "v1",
                plural: "resourcequotas",
                scope: Scope::Namespaced,
                stage: Stage::Quota,
                watch: Watch::All,
                comparison: Comparison::Amounts,
                verbs: MANAGE,
            },
            Self::LimitRange => &KindRow {
                name: "LimitRange",
                group: "",
                api_version: "v1",
                plural: "limitranges",
                scope: Scope::Namespaced,
                stage: Stage::Rules,
                watch: Watch::Labelled(MANAGED_SELECTOR),
                comparison: Comparison::Amounts,
                verbs: MANAGE,
            },
            Self::NetworkPolicy => &KindRow {
                name: "NetworkPolicy",
                group: "networking.k8s.io",
                api_version: "networking.k8s.io/v1",
                plural: "networkpolicies",
                scope: Scope::Namespaced,
                stage: Stage::Rules,
                watch: Watch::All,
                comparison: Comparison::ExactAt(&["spec"]),
                verbs: MANAGE,
            },
            Self::Role => &KindRow {
                name: "Role",
                group: RBAC_GROUP,
                api_version: RBAC_V1,
                plural: "roles",
                scope: Scope::Namespaced,
                stage: Stage::Rules,
                watch: Watch::Labelled(MANAGED_SELECTOR),
                comparison: Comparison::Fields,
                verbs: MANAGE_ROLES,
            },
            Self::ClusterRole => &KindRow {
                name: "ClusterRole",
                group: RBAC_GROUP,
                api_version: RBAC_V1,
                plural: "clusterroles",
                scope: Scope::Cluster { home: home_of_role },
                stage: Stage::Rules,
                watch: Watch::Labelled(MANAGED_SELECTOR),
                comparison: Comparison::ExactAt(&["aggregationRule"]),
                verbs: MANAGE_ROLES,
            },
            Self::RoleBinding => &KindRow {
                name: "RoleBinding",
                group: RBAC_GROUP,
                api_version: RBAC_V1,
                plural: "rolebindings",
                scope: Scope::Namespaced,
                stage: Stage::Access,
                watch: Watch::All,
                comparison: Comparison::Fields,
                verbs: MANAGE,
            },
            Self::ClusterRoleBinding => &KindRow {
                name: "ClusterRoleBinding",
                group: RBAC_GROUP,
                api_version: RBAC_V1,
                plural: "clusterrolebindings",
                scope: Scope::Cluster { home: home_of_binding },
                stage: Stage::Access,
                watch: Watch::All,
                comparison: Comparison::Fields,
                verbs: MANAGE,
            },
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|kind| kind.row().name == name)
    }

    /// None for what a change set shows and no bundle holds, such as a tenant.
    pub fn of(object: &Value) -> Option<Self> {
        Self::named(kind_of(object))
    }

    pub fn grants_access(self) -> bool {
        self.row().stage == Stage::Access
    }

    pub fn outlives_namespace(self) -> bool {
        matches!(self.row().scope, Scope::Cluster { .. })
    }

    /// The namespace whose bundle would hold this object.
    pub fn home(self, object: &Value) -> Option<&str> {
        match self.row().scope {
            Scope::Namespace | Scope::Namespaced => Some(namespace_of(object)),
            Scope::Cluster { home } => home(object),
        }
    }
}

impl Stage {
    pub fn of(object: &Value) -> Self {
        BundleKind::of(object).map_or(Self::Rules, |kind| kind.row().stage)
    }
}

impl Comparison {
    pub fn of(object: &Value) -> Self {
        BundleKind::of(object).map_or(Self::Fields, |kind| kind.row().comparison)
    }
}

/// Names one object of a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BundleKey {
    pub kind: BundleKind,
    pub name: String,
}

impl BundleKey {
    /// From `Kind/name`. None for a profile's own objects, which may be of the same kinds, but
    /// never have such names.
    pub fn parse(key: &str) -> Option<Self> {
        let (kind, name) = key.split_once('/')?;
        let kind = BundleKind::named(kind)?;
        let is_rendered = kind != BundleKind::Role || name.starts_with(NAME);
        is_rendered.then(|| Self { kind, name: name.into() })
    }

    /// A binding, or the policy of a connection. Each is taken away before all else is done.
    pub fn grants_access(&self) -> bool {
        self.kind.grants_access()
            || (self.kind == BundleKind::NetworkPolicy && self.name.starts_with(CONNECTION_POLICY))
    }
}

impl std::fmt::Display for BundleKey {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.kind.row().name, self.name)
    }
}

fn home_of_role(role: &Value) -> Option<&str> {
    namespace_in(name_of(role))
}

fn home_of_binding(binding: &Value) -> Option<&str> {
    namespace_in(binding["roleRef"]["name"].as_str()?)
}

/// The role of a permission has its namespace in its name.
fn namespace_in(role: &str) -> Option<&str> {
    let (namespace, _hash) = role.strip_prefix(Extra::ROLE)?.split_once(':')?;
    Some(namespace)
}
