//! Finds the rights that do nothing where they are bound.

use super::{Right, wildcards};
use crate::domain::manifest::{Catalog, KindScope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dead {
    ClusterScoped,
    NoSuchResource,
    NoSuchVerb,
    NeverNamed,
}

impl Dead {
    pub fn why(self) -> &'static str {
        match self {
            Self::ClusterScoped => {
                "these are cluster-scoped, and a RoleBinding grants nothing outside its namespace"
            }
            Self::NoSuchResource => "that API group has no such resource",
            Self::NoSuchVerb => "Kubernetes never asks for that verb",
            Self::NeverNamed => "that request carries no name, so resourceNames never match it",
        }
    }
}

/// `in_namespace` says that a RoleBinding grants it.
pub fn is_dead(right: &Right, in_namespace: bool, catalog: &Catalog) -> Option<Dead> {
    let (verb, built_in) = (&*right.verb, Catalog::is_built_in(&right.group));
    let known_verb = || {
        ["*", "proxy"].contains(&verb)
            || verb.starts_with("impersonate")
            || wildcards::verbs_of(right.parent()).any(|known| known == verb)
    };
    match catalog.scope(&right.group, &right.resource) {
        None if built_in && right.parent() != "*" => Some(Dead::NoSuchResource),
        Some(KindScope::Cluster) if in_namespace && !works_in_namespace(right) => {
            Some(Dead::ClusterScoped)
        }
        Some(_) if built_in && !known_verb() => Some(Dead::NoSuchVerb),
        _ if right.name.is_some() && verb == "deletecollection" => Some(Dead::NeverNamed),
        _ => None,
    }
}

/// The few checks on cluster-scoped resources that the API server makes inside a namespace.
fn works_in_namespace(right: &Right) -> bool {
    matches!(
        (right.parent(), &*right.verb),
        ("namespaces", "*" | "get" | "update" | "patch" | "delete")
            | ("clusterroles", "*" | "bind")
            | ("podsecuritypolicies" | "securitycontextconstraints", "*" | "use")
    )
}
