//! Spells out what a wildcard stands for, as far as the catalog knows.

use std::sync::Arc;

use super::{Right, Rights};
use crate::domain::manifest::Catalog;

pub const VERBS: [&str; 8] =
    ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

/// Every verb that means something for the resource.
pub fn verbs_of(resource: &str) -> impl Iterator<Item = &'static str> + use<> {
    let (usual, special): (&[&str], &[&str]) = match resource {
        "users" | "groups" | "uids" | "userextras" => (&[], &["impersonate"]),
        "signers" => (&[], &["approve", "attest", "sign"]),
        "roles" | "clusterroles" => (&VERBS, &["bind", "escalate"]),
        "serviceaccounts" => (&VERBS, &["impersonate"]),
        "podsecuritypolicies" | "securitycontextconstraints" => (&VERBS, &["use"]),
        _ => (&VERBS, &[]),
    };
    usual.iter().chain(special).copied()
}

impl Right {
    pub fn has_wildcard(&self) -> bool {
        *self.group == *"*" || self.parent() == "*" || *self.verb == *"*"
    }

    /// A wildcard stays only where it stands for kinds that neither Kubernetes nor the manifest
    /// defines.
    pub fn expanded(&self, catalog: &Catalog) -> Vec<Right> {
        let mut rights = Vec::new();
        for (group, resource) in self.targets(catalog) {
            let right = |verb| Right {
                group: group.clone(),
                resource: resource.clone(),
                verb,
                name: self.name.clone(),
            };
            match &*self.verb {
                "*" => rights.extend(verbs_of(&resource).map(Arc::from).map(right)),
                verb if self.has_wildcard()
                    && Catalog::is_built_in(&group)
                    && verbs_of(&resource).all(|it| it != verb) => {}
                _ => rights.push(right(self.verb.clone())),
            }
        }
        rights
    }

    fn targets(&self, catalog: &Catalog) -> Vec<(Arc<str>, Arc<str>)> {
        let itself = (self.group.clone(), self.resource.clone());
        let (any_group, any_resource) = (*self.group == *"*", self.parent() == "*");
        if !any_group && !any_resource {
            return vec![itself];
        }
        let mut targets = Vec::new();
        for (group, name, subresources) in catalog.resources(&self.group) {
            let mut add = |resource: String| targets.push((Arc::from(group), Arc::from(resource)));
            match (any_resource, self.subresource()) {
                (false, _) if name == self.parent() => add(self.resource.to_string()),
                (false, _) => {}
                (true, None) => {
                    add(name.into());
                    subresources
                        .iter()
                        .for_each(|subresource| add(format!("{name}/{subresource}")));
                }
                // Any resource can be asked for its finalizers, though discovery lists them for
                // none.
                (true, Some(asked))
                    if asked == "finalizers" || subresources.iter().any(|it| it == asked) =>
                {
                    add(format!("{name}/{asked}"));
                }
                (true, Some(_)) => {}
            }
        }
        let open = if any_group {
            targets.is_empty() && !any_resource
        } else {
            !catalog.lists_all_of(&self.group)
        };
        targets.extend(open.then_some(itself));
        targets
    }
}

impl Rights {
    pub fn expanded(&self, catalog: &Catalog) -> Self {
        let mut expanded = self.clone();
        for wildcard in self.resources.iter().filter(|right| right.has_wildcard()) {
            expanded.resources.remove(wildcard);
            expanded.resources.extend(wildcard.expanded(catalog));
        }
        expanded
    }
}
