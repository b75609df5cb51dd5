//! Decides, from what Postgres holds alone, what to do to a namespace.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    domain::{
        bundles::{
            Backlog, BundleKey, Control, Provided, Revision, Stage, binding_keys, key_of,
            operator_bindings,
        },
        values::{
            labels,
            names::{OperatorName, UserName},
        },
    },
    reconcile::{history::History, keeper::Due},
    store::namespaces::{Namespace, Phase},
};

#[derive(Debug)]
pub struct Plan {
    /// The bindings and connections to take away. They go first, so that no other failure keeps a
    /// grant alive.
    pub revoke: Vec<BundleKey>,
    pub sweep: Option<Sweep>,
    pub others: Others,
    /// While it is set, only `revoke`, `sweep`, a suspension and `rebind` are carried out.
    pub pause: Option<Pause>,
    /// The bindings that an upgrade gave to operators that already serve the namespace. They take
    /// the place of some in `revoke`, so they cannot wait for the end of a pause.
    pub rebind: Vec<Due>,
    pub goal: Goal,
    /// All that has to go if the namespace turns out to be missing or someone else's, bindings
    /// first: every binding, and every object that would outlive the namespace.
    pub withdraw: Vec<BundleKey>,
    pub serving_operators: BTreeSet<OperatorName>,
    pub leaving_operators: BTreeSet<OperatorName>,
}

#[derive(Debug)]
pub enum Goal {
    Keep(Box<Contents>),
    Delete,
}

#[derive(Debug)]
pub struct Contents {
    /// The Namespace, with its stamp.
    pub namespace: Value,
    /// A merge patch that sets its labels and annotations, and removes those that have left the
    /// bundle.
    pub metadata: Value,
    /// The Namespace that the cluster was last given, unless a revision has changed it since.
    pub settled: Option<Value>,
    /// The other objects, in the order of applying.
    pub objects: Vec<Due>,
    /// Look at the unchanged objects too.
    pub check_all: bool,
    /// The objects that left the bundle and are not bindings.
    pub prune: Vec<BundleKey>,
    pub let_go: bool,
    /// Adopted, with no control on. If its people delete it, it is not made again.
    pub observed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pause {
    Namespace(UserName),
    /// The cluster is ahead of the database.
    Cluster,
}

/// A search for bindings that a restore lost the revision of, or that a replica wrote late.
#[derive(Debug)]
pub struct Sweep {
    /// The keys of the current bundle.
    pub spared: BTreeSet<String>,
    /// Leasehold does not manage access here, so it takes only bindings that this record once had.
    pub only_own: bool,
}

/// What happens to the bindings that Leasehold did not make.
#[derive(Debug, PartialEq, Eq)]
pub enum Others {
    Leave,
    /// All but these, the operators'. Leasehold's others give only `view` by then.
    Suspend(Vec<Value>),
    Restore,
}

impl Plan {
    /// Leaves out what would let anyone in. Revocations still go ahead.
    pub fn hold_access(&mut self) {
        if let Goal::Keep(contents) = &mut self.goal {
            contents.objects.retain(|due| Stage::of(&due.object) != Stage::Access);
        }
    }

    pub fn revokes(&self) -> bool {
        !self.revoke.is_empty() || matches!(self.others, Others::Suspend(_))
    }
}

impl Contents {
    /// The objects to look at in a namespace that is already there.
    pub fn due(&self) -> Vec<&Due> {
        self.objects.iter().filter(|due| self.check_all || due.changed).collect()
    }
}

/// `backlog` sums up the revisions from the last one that was applied to `current`.
pub fn plan(history: &History, record: &Namespace, current: &Revision, backlog: &Backlog) -> Plan {
    let pause = if history.cluster_paused {
        Some(Pause::Cluster)
    } else {
        record.paused_by.clone().map(Pause::Namespace)
    };
    let deleting = record.phase == Phase::Deleting;
    // A pass that failed may have left anything undone.
    let check_all = record.drift_generation > record.synced_generation
        || record.attempts > 0
        || !record.was_applied();

    let held = parsed(current.bundle.keys());
    let departed = parsed(backlog.touched.iter().filter(|key| current.bundle.get(key).is_none()));
    let (mut revoke, prune): (Vec<_>, Vec<_>) =
        departed.iter().cloned().partition(|key| key.grants_access());
    if deleting {
        // No clock runs in a namespace that is being deleted, and its deletion may take for ever.
        revoke.extend(held.iter().filter(|key| key.grants_access()).cloned());
    }
    let spared = spared_operator_bindings(pause.as_ref(), current, backlog);
    revoke.retain(|key| !spared.contains(&key.to_string()));

    let mut withdraw = [departed, held].concat();
    withdraw.retain(|key| key.grants_access() || key.kind.outlives_namespace());
    withdraw.sort_by_key(|key| !key.grants_access());

    // Under a cluster's pause, a binding that the database does not know may have been approved.
    let sweep = (check_all && !history.cluster_paused).then(|| Sweep {
        spared: current.bundle.keys().cloned().collect(),
        only_own: !current.spec.has(Control::Access),
    });
    let rebind = match pause {
        Some(Pause::Namespace(_)) => upgraded_bindings(current, backlog),
        Some(Pause::Cluster) | None => Vec::new(),
    };
    let goal = if deleting {
        Goal::Delete
    } else {
        Goal::Keep(Box::new(contents(history, record, current, backlog, check_all, prune)))
    };

    let granted: BTreeSet<_> = current.spec.operators.keys().cloned().collect();
    let mut ever_granted = granted.clone();
    ever_granted.extend(backlog.earlier_operators.keys().cloned());
    let serving_operators = if deleting { BTreeSet::new() } else { granted };
    Plan {
        revoke,
        sweep,
        others: others(current, backlog),
        pause,
        rebind,
        goal,
        withdraw,
        leaving_operators: &ever_granted - &serving_operators,
        serving_operators,
    }
}

fn parsed<'a>(keys: impl Iterator<Item = &'a String>) -> Vec<BundleKey> {
    keys.filter_map(|key| BundleKey::parse(key)).collect()
}

/// A pause cuts off no operator that is still granted. Under a cluster's pause no upgrade reaches
/// the operator, so it also keeps the bindings of its earlier versions.
fn spared_operator_bindings(
    pause: Option<&Pause>,
    current: &Revision,
    backlog: &Backlog,
) -> BTreeSet<String> {
    let mut spared = BTreeSet::new();
    let Some(pause) = pause else { return spared };
    for operator in current.spec.operators.keys() {
        spared.extend(binding_keys(&current.spec, operator));
        if *pause == Pause::Cluster
            && let Some(earlier) = backlog.earlier_operators.get(operator)
        {
            spared.extend(earlier.iter().cloned());
        }
    }
    spared
}

fn upgraded_bindings(current: &Revision, backlog: &Backlog) -> Vec<Due> {
    let mut keys = BTreeSet::new();
    for operator in &backlog.applied_operators {
        keys.extend(binding_keys(&current.spec, operator));
    }
    let mut bindings = due_objects(current, backlog);
    bindings.retain(|due| due.changed && keys.contains(&key_of(&due.object)));
    bindings
}

fn due_objects(current: &Revision, backlog: &Backlog) -> Vec<Due> {
    let due = |object| Due { changed: backlog.touched.contains(&key_of(&object)), object };
    let rendered = current.stamped().into_iter().filter(|object| Provided::of(object).is_none());
    rendered.map(due).collect()
}

fn others(current: &Revision, backlog: &Backlog) -> Others {
    if current.spec.life.frozen() {
        Others::Suspend(operator_bindings(&current.spec).collect())
    } else if backlog.was_frozen {
        Others::Restore
    } else {
        Others::Leave
    }
}

fn contents(
    history: &History,
    record: &Namespace,
    current: &Revision,
    backlog: &Backlog,
    check_all: bool,
    prune: Vec<BundleKey>,
) -> Contents {
    let mut objects = due_objects(current, backlog);
    // The Namespace comes first in every bundle.
    let Due { object: mut namespace, changed } = objects.remove(0);
    let annotations = &mut namespace["metadata"]["annotations"];
    annotations[labels::STAMP] = record.id.to_string().into();
    annotations[labels::APPLIED] = history.era.mark(current).to_string().into();

    let settled = (record.was_applied() && !changed).then(|| {
        let mut settled = current.bundle.namespace().clone();
        settled["metadata"]["annotations"][labels::STAMP] = record.id.to_string().into();
        settled
    });
    Contents {
        metadata: metadata_patch(&namespace, backlog),
        namespace,
        settled,
        objects,
        check_all,
        prune,
        let_go: current.spec.life.let_go,
        observed: current.spec.controls.is_empty(),
    }
}

fn metadata_patch(namespace: &Value, backlog: &Backlog) -> Value {
    let mut patch =
        json!({"labels": {}, "annotations": {labels::REQUEST: null, labels::APPROVERS: null}});
    for (part, earlier) in [("labels", &backlog.labels), ("annotations", &backlog.annotations)] {
        for key in earlier {
            patch[part][key] = Value::Null;
        }
        for (key, value) in namespace["metadata"][part].as_object().into_iter().flatten() {
            patch[part][key] = value.clone();
        }
    }
    json!({"metadata": patch})
}
