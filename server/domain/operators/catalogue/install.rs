//! What an approver is shown of installing, upgrading or removing an operator.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{About, Analysis, Extents, ObjectId};
use crate::domain::{
    bundles::{Bundle, ChangeSet},
    listed,
    requests::Terms,
    values::names::{ClusterName, OperatorName},
};

/// What a cluster should have of one operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub version: i32,
    pub rbac_only: bool,
    /// The version that its CRDs are repaired for.
    pub kubernetes: String,
    /// By kind, the objects that were already there and that the approver agreed to take over.
    pub takes_over: BTreeMap<String, Vec<String>>,
    pub about: About,
}

impl Installed {
    pub fn may_take_over(&self, id: &ObjectId) -> bool {
        self.takes_over.get(&id.kind).is_some_and(|labels| labels.contains(&id.label()))
    }

    pub fn objects<'a>(&self, analysis: &'a Analysis) -> impl Iterator<Item = &'a Value> {
        analysis.outline.iter().filter(|object| ObjectId::of(object).is_in(self.rbac_only))
    }
}

type Side<'a> = Option<(&'a Installed, &'a Analysis)>;

/// Everything but the digest. An absent side is an operator that is not installed.
pub fn install_terms(
    name: &OperatorName,
    cluster: &ClusterName,
    before: Side<'_>,
    after: Side<'_>,
) -> Terms {
    let [old, new] = [before, after].map(|side| {
        Vec::from_iter(side.into_iter().flat_map(|(it, analysis)| it.objects(analysis)))
    });
    let (kept, old): (Vec<_>, Vec<_>) = old.into_iter().partition(|object| {
        let id = ObjectId::of(object);
        id.is_kept() && new.iter().all(|other| !ObjectId::of(other).is(&id))
    });
    let mut details = Vec::new();
    let summary = match (before, after) {
        (_, None) => format!("Remove the operator {name} from {cluster}"),
        (None, Some((wanted, _))) => {
            format!("Install the operator {name}, version {}, on {cluster}", wanted.version)
        }
        (Some((from, _)), Some((to, _))) => {
            format!(
                "Change the operator {name} on {cluster} from version {} to {}",
                from.version, to.version
            )
        }
    };
    if let Some((wanted, analysis)) = after {
        let (homes, none) = (listed(&wanted.about.offer.namespaces), Extents::default());
        details.push(match wanted.rbac_only {
            true => format!(
                "Only its roles and bindings are installed. Its team deploys it in {homes}, and \
                 sets its watch list."
            ),
            false => format!(
                "It runs {} in {homes}. Its CRDs are repaired for Kubernetes {}.",
                listed(&wanted.about.images),
                wanted.kubernetes
            ),
        });
        let rights =
            before.map_or(&none, |(_, analysis)| &analysis.after).changes_to(&analysis.after);
        details.extend(if rights.is_empty() {
            vec!["Its rights stay as they are.".into()]
        } else {
            rights
        });
        let taken = wanted.takes_over.iter().map(|(kind, labels)| {
            format!("It takes over what is there: {kind} {}.", listed(labels))
        });
        details.extend(taken);
    } else {
        details.push("Its workloads, roles and bindings are deleted.".into());
    }
    if !kept.is_empty() {
        let kept =
            kept.into_iter().map(ObjectId::of).map(|id| format!("{} {}", id.kind, id.label()));
        details.push(format!("These stay, with their data: {}.", listed(kept)));
    }
    let concerns = after
        .iter()
        .flat_map(|(wanted, _)| &wanted.about.concerns)
        .map(|remark| remark.message.clone());
    Terms {
        digest: String::new(),
        summary,
        details,
        warnings: concerns.collect(),
        changes: changes(&old, &new),
    }
}

/// A bundle tells objects apart by kind and name alone, so each namespace is compared by itself.
fn changes(old: &[&Value], new: &[&Value]) -> ChangeSet {
    let namespaces: BTreeSet<_> =
        old.iter().chain(new).map(|object| ObjectId::of(object).namespace).collect();
    let within = |namespace: &String| {
        let bundle = |side: &[&Value]| -> Bundle {
            side.iter()
                .copied()
                .filter(|object| ObjectId::of(object).namespace == *namespace)
                .cloned()
                .collect()
        };
        ChangeSet::between(&bundle(old), &bundle(new)).0
    };
    ChangeSet(namespaces.iter().flat_map(within).collect())
}
