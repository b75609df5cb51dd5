//! Sums up a namespace's unapplied revisions, so that each of them is read only once.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BundleKey, Revision, Spec, key_of, operator_bindings};
use crate::domain::values::names::OperatorName;

/// What the cluster may hold of the revisions from the last applied one to `through`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Backlog {
    /// The last revision that was applied, or 0.
    pub base: i32,
    /// The last revision that is summed up here.
    pub through: i32,
    /// The keys of the objects that some revision added, altered or removed.
    pub touched: BTreeSet<String>,
    /// The keys of the labels that the Namespace had in an earlier revision.
    pub labels: BTreeSet<String>,
    /// The same for its annotations.
    pub annotations: BTreeSet<String>,
    pub was_frozen: bool,
    /// The operators that were granted in `base`.
    pub applied_operators: BTreeSet<OperatorName>,
    /// The operators of earlier revisions, each with the keys of its bindings.
    pub earlier_operators: BTreeMap<OperatorName, BTreeSet<String>>,
}

impl Backlog {
    pub fn starting_at(base: i32) -> Self {
        Self { base, through: base, ..Self::default() }
    }

    /// `revisions` are consecutive, and the first is the last one that was added before.
    pub fn add(&mut self, revisions: &[Revision]) {
        for revision in revisions {
            if revision.number == self.base {
                self.applied_operators = revision.spec.operators.keys().cloned().collect();
            }
            self.through = revision.number;
        }
        for (earlier, later) in revisions.iter().zip(revisions.iter().skip(1)) {
            self.add_step(earlier, later);
        }
    }

    fn add_step(&mut self, earlier: &Revision, later: &Revision) {
        for key in earlier.bundle.keys().chain(later.bundle.keys()) {
            if earlier.bundle.get(key) != later.bundle.get(key) {
                self.touched.insert(key.clone());
            }
        }
        let metadata = &earlier.bundle.namespace()["metadata"];
        self.labels.extend(keys_of(&metadata["labels"]));
        self.annotations.extend(keys_of(&metadata["annotations"]));
        self.was_frozen |= earlier.spec.life.frozen();
        for operator in earlier.spec.operators.keys() {
            let known = self.earlier_operators.entry(operator.clone()).or_default();
            known.extend(binding_keys(&earlier.spec, operator));
        }
    }

    /// Forgets objects that are known to have left the cluster.
    pub fn forget(&mut self, removed: &[BundleKey]) {
        for key in removed {
            self.touched.remove(&key.to_string());
        }
    }
}

/// The keys of one operator's bindings.
pub(crate) fn binding_keys(spec: &Spec, operator: &OperatorName) -> BTreeSet<String> {
    let mut alone = spec.clone();
    alone.operators.retain(|name, _| name == operator);
    operator_bindings(&alone).map(|binding| key_of(&binding)).collect()
}

fn keys_of(map: &Value) -> impl Iterator<Item = String> {
    map.as_object().into_iter().flat_map(|map| map.keys().cloned())
}
