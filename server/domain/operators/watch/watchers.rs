//! Finds the accounts that watch namespaced objects, and the bindings that let them.

use std::collections::{BTreeMap, BTreeSet};

use super::super::Mark;
use crate::domain::{
    manifest::{Catalog, KindScope, Manifest},
    rbac::{Binding, Holder, Policy, Right, RoleId, Scope, is_dead},
};

/// What a role for leader election holds.
const LOCKS: [&str; 4] = ["configmaps", "endpoints", "events", "leases"];

/// The widest thing that an account lists or watches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watches {
    #[default]
    Nothing,
    BuiltInKinds,
    CustomKinds,
}

#[derive(Clone, Default)]
pub struct Watcher {
    /// Through bindings that are cluster-wide, or were repeated by an earlier narrowing.
    pub widely: Watches,
    /// Through RoleBindings in its own namespace.
    pub at_home: Watches,
    /// The places of those RoleBindings, but for the ones for leader election.
    pub home_bindings: BTreeSet<usize>,
    /// The other namespaces in which it watches through RoleBindings.
    pub served: BTreeSet<String>,
    /// The namespace and the place of each RoleBinding outside its own namespace.
    pub away_bindings: Vec<(String, usize)>,
}

pub fn is_watch(right: &Right, catalog: &Catalog) -> bool {
    matches!(&*right.verb, "list" | "watch" | "*")
        && right.name.is_none()
        && right.subresource().is_none()
        && catalog.scope(&right.group, &right.resource) != Some(KindScope::Cluster)
        && is_dead(right, false, catalog).is_none()
}

pub fn find<'a>(manifest: &Manifest, policy: &'a Policy) -> BTreeMap<&'a Holder, Watcher> {
    let summaries: BTreeMap<&RoleId, (Watches, bool)> = (policy.roles.iter())
        .map(|(id, role)| {
            let rights = || role.rights.resources.iter();
            let watched = rights()
                .filter(|right| is_watch(right, &policy.catalog) && right.parent() != "events");
            let kind = |it: &Right| {
                if Catalog::is_built_in(&it.group) {
                    Watches::BuiltInKinds
                } else {
                    Watches::CustomKinds
                }
            };
            (
                id,
                (
                    watched.map(kind).max().unwrap_or_default(),
                    rights().all(|right| LOCKS.contains(&right.parent())),
                ),
            )
        })
        .collect();
    let wide = |it: &Binding| {
        it.scope == Scope::Cluster || Mark::of_grant(&manifest.objects[it.index]).is_some()
    };
    let mut watchers: BTreeMap<&Holder, Watcher> = BTreeMap::new();
    for binding in &policy.bindings {
        let Some((watches, only_locks)) = summaries.get(&binding.role).copied() else { continue };
        for holder in &binding.holders {
            let watcher = watchers.entry(holder).or_default();
            if wide(binding) {
                watcher.widely = watcher.widely.max(watches);
            } else if binding.scope.namespace() == holder.home() && !only_locks {
                watcher.at_home = watcher.at_home.max(watches);
                watcher.home_bindings.insert(binding.index);
            } else if let Some(namespace) = binding.scope.namespace()
                && Some(namespace) != holder.home()
            {
                watcher.away_bindings.push((namespace.into(), binding.index));
                if watches > Watches::Nothing {
                    watcher.served.insert(namespace.into());
                }
            }
        }
    }
    watchers
}
