//! What an operator has in common with the others on its cluster.

use crate::{
    domain::{
        listed,
        operators::catalogue::{Analysis, Installed, ObjectId},
        values::names::{ClusterName, NamespaceName, OperatorName},
    },
    error::{Error, Result},
    store::{self, Db},
};

const MOST_NAMED: usize = 5;

/// Another operator on the cluster.
pub(super) struct Neighbour {
    name: OperatorName,
    is_being_removed: bool,
    /// The objects and ServiceAccounts that both have, as `Kind name`.
    shared_objects: Vec<String>,
    shared_namespaces: Vec<NamespaceName>,
}

pub(super) async fn of(
    db: &mut Db,
    cluster: &ClusterName,
    name: &OperatorName,
    installed: &Installed,
    analysis: &Analysis,
) -> Result<Vec<Neighbour>> {
    let own = claims(installed, analysis);
    let mut neighbours = Vec::new();
    for other in store::installations::list(db, Some(cluster), None).await? {
        if other.operator == *name {
            continue;
        }
        let mut shared_namespaces = Vec::new();
        let theirs = match &other.wanted {
            Some(wanted) => {
                shared_namespaces = wanted.about.offer.namespaces.clone();
                shared_namespaces.retain(|home| installed.about.offer.namespaces.contains(home));
                let analysis =
                    store::operators::analysis(db, &other.operator, wanted.version).await?;
                claims(wanted, &analysis)
            }
            None => other.objects,
        };
        let shared = own.iter().filter(|id| theirs.iter().any(|their| their.is(id)));
        neighbours.push(Neighbour {
            name: other.operator,
            is_being_removed: other.wanted.is_none(),
            shared_objects: shared.map(ObjectId::with_kind).collect(),
            shared_namespaces,
        });
    }
    Ok(neighbours)
}

/// What only one operator can have: the objects that Leasehold writes for it, but for namespaces,
/// and the ServiceAccounts that it runs as, whoever makes those.
fn claims(installed: &Installed, analysis: &Analysis) -> Vec<ObjectId> {
    let mut claims: Vec<_> = installed.objects(analysis).map(ObjectId::of).collect();
    claims.retain(|id| id.kind != "Namespace");
    for binding in &installed.about.offer.bindings {
        claims.push(ObjectId {
            kind: "ServiceAccount".into(),
            namespace: binding.namespace.to_string(),
            name: binding.account.clone(),
            api_version: "v1".into(),
        });
    }
    claims.sort();
    claims.dedup();
    claims
}

/// Refuses an install that would take another operator's objects. Returns the warnings about the
/// namespaces that it shares.
pub(super) fn check_install(neighbours: &[Neighbour]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for neighbour in neighbours {
        let name = &neighbour.name;
        if !neighbour.shared_objects.is_empty() {
            let way_on = if neighbour.is_being_removed {
                format!("Wait until {name} is removed.")
            } else {
                format!("If it is the same operator, upload it as the next version of {name}.")
            };
            let objects = neighbour.objects_in_words();
            let why =
                format!("The operator {name} on this cluster already has {objects}. {way_on}");
            return Err(Error::invalid("operator", why));
        }
        if !neighbour.shared_namespaces.is_empty() {
            warnings.push(format!(
                "It shares the namespace {} with the operator {name}. A pod there can use the \
                 rights and read the Secrets of both.",
                listed(&neighbour.shared_namespaces)
            ));
        }
    }
    Ok(warnings)
}

/// A database may hold two installations of one operator, of which one has to go.
pub(super) fn removal_warnings(neighbours: &[Neighbour]) -> Vec<String> {
    let overlapping = neighbours
        .iter()
        .filter(|neighbour| !neighbour.is_being_removed && !neighbour.shared_objects.is_empty());
    let in_words = |neighbour: &Neighbour| {
        format!(
            "The operator {} also has {}. Check that it is ready afterwards.",
            neighbour.name,
            neighbour.objects_in_words()
        )
    };
    overlapping.map(in_words).collect()
}

impl Neighbour {
    fn objects_in_words(&self) -> String {
        let named = listed(self.shared_objects.iter().take(MOST_NAMED));
        match self.shared_objects.len().saturating_sub(MOST_NAMED) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}
