//! Decides, from stored revisions alone, what to do to a namespace.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    domain::{
        bundles::{Control, Era, Revision, key_of, kind_of, operator_bindings},
        values::labels,
    },
    store::namespaces::{Namespace, Phase},
};

pub enum Plan {
    Delete,
    Apply(Box<Steps>),
}

pub struct Steps {
    /// The Namespace, with its stamp.
    pub namespace: Value,
    /// A merge patch that sets its labels and annotations, and removes those that have left the
    /// bundle.
    pub metadata: Value,
    /// Bindings that left the bundle. They go first, so that no other failure keeps a grant alive.
    pub revoke: Vec<Value>,
    /// In order, each with whether the cluster may hold another revision of it.
    apply: Vec<(Value, bool)>,
    /// Look at the unchanged objects too.
    check_all: bool,
    /// The other objects that left the bundle.
    pub prune: Vec<Value>,
    /// Look for bindings that are from a revision which a restore lost, or which a replica wrote
    /// late.
    pub sweep: bool,
    /// Of the current bundle.
    pub keys: BTreeSet<String>,
    /// The Namespace as the bundle has it, unless that has changed since it was last applied.
    pub settled: Option<Value>,
    pub others: Others,
    pub let_go: bool,
    /// Adopted, with no control on. If its people delete it, it is not made again.
    pub observed: bool,
}

impl Plan {
    /// Leaves out what would let anyone in. Revocations still go ahead.
    pub fn hold_access(&mut self) {
        if let Self::Apply(steps) = self {
            steps.apply.retain(|(object, _)| kind_of(object) != "RoleBinding");
        }
    }

    pub fn revokes(&self) -> bool {
        matches!(self, Self::Apply(steps) if !steps.revoke.is_empty() || matches!(steps.others, Others::Suspend(_)))
    }
}

impl Steps {
    pub fn everything(&self) -> impl Iterator<Item = &Value> {
        self.apply.iter().map(|(object, _)| object)
    }

    /// The objects to look at in a namespace that is already there, each with whether it has
    /// changed.
    pub fn due(&self) -> Vec<(&Value, bool)> {
        self.apply
            .iter()
            .map(|(object, changed)| (object, *changed))
            .filter(|(_, changed)| self.check_all || *changed)
            .collect()
    }
}

/// What happens to the bindings that Leasehold did not make.
#[derive(Debug, PartialEq, Eq)]
pub enum Others {
    Leave,
    /// All but these, the operators'. Leasehold's others give only `view` by then.
    Suspend(Vec<Value>),
    Restore,
}

/// `revisions` runs from the last one that was applied to the current one.
pub fn plan(era: &Era, record: &Namespace, revisions: &[Revision]) -> Option<Plan> {
    if record.phase == Phase::Deleting {
        return Some(Plan::Delete);
    }
    let (current, earlier) = revisions.split_last()?;
    let mut objects = current.stamped().into_iter();
    let mut namespace = objects.next()?;
    namespace["metadata"]["annotations"][labels::STAMP] = record.id.to_string().into();
    namespace["metadata"]["annotations"][labels::APPLIED] = era.mark(current).to_string().into();

    let before = earlier.iter().flat_map(|revision| revision.bundle.objects());
    let left: BTreeMap<_, _> = before
        .map(|object| (key_of(object), object))
        .filter(|(key, _)| current.bundle.get(key).is_none())
        .collect();
    let (revoke, prune) =
        left.into_values().cloned().partition(|object| kind_of(object).ends_with("RoleBinding"));

    // A pass that failed may have left anything undone.
    let check_all = record.drift_generation > record.synced_generation
        || record.attempts > 0
        || record.applied_revision == 0;
    let changed = |key: &str| {
        earlier.iter().any(|revision| revision.bundle.get(key) != current.bundle.get(key))
    };
    let apply = objects.map(|object| (changed(&key_of(&object)), object));

    let settled = Some(current.bundle.namespace())
        .filter(|it| record.applied_revision > 0 && !changed(&key_of(it)));
    let others = if current.spec.life.frozen() {
        Others::Suspend(operator_bindings(&current.spec).collect())
    } else if earlier.iter().any(|revision| revision.spec.life.frozen()) {
        Others::Restore
    } else {
        Others::Leave
    };
    Some(Plan::Apply(Box::new(Steps {
        metadata: metadata_patch(&namespace, earlier),
        apply: apply.map(|(changed, object)| (object, changed)).collect(),
        let_go: current.spec.life.let_go,
        observed: current.spec.controls.is_empty(),
        sweep: check_all && current.spec.has(Control::Access),
        settled: settled.cloned(),
        keys: current.bundle.objects().into_iter().map(key_of).collect(),
        check_all,
        namespace,
        revoke,
        prune,
        others,
    })))
}

fn metadata_patch(namespace: &Value, earlier: &[Revision]) -> Value {
    let mut patch =
        json!({"labels": {}, "annotations": {labels::REQUEST: null, labels::APPROVERS: null}});
    for part in ["labels", "annotations"] {
        let old = earlier.iter().filter_map(|revision| {
            revision.bundle.get(&key_of(namespace))?["metadata"][part].as_object()
        });
        old.flat_map(|pairs| pairs.keys()).for_each(|key| patch[part][key] = Value::Null);
        let wanted = namespace["metadata"][part].as_object().into_iter().flatten();
        wanted.for_each(|(key, value)| patch[part][key] = value.clone());
    }
    json!({"metadata": patch})
}

/// From a quarter of a second, doubling up to half a minute.
pub fn back_off(attempts: i32) -> Duration {
    (Duration::from_millis(250) * (1 << attempts.clamp(0, 7))).min(Duration::from_secs(30))
}
