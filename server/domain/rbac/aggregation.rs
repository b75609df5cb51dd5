//! Fills aggregated ClusterRoles with the rights of the roles that they select, as the controller
//! manager does.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Role, RoleId, allowance::Allowance};
use crate::domain::manifest::{ManifestError, Object, items, text};

pub fn fill(
    roles: &mut BTreeMap<RoleId, Role>,
    objects: &BTreeMap<RoleId, &Object>,
    allowance: &mut Allowance,
) -> Result<(), ManifestError> {
    let cluster_roles = || objects.iter().filter(|(id, _)| id.namespace.is_none());
    let mut selected: BTreeMap<&RoleId, Vec<&RoleId>> = BTreeMap::new();
    for (id, aggregator) in cluster_roles() {
        for selector in items(&aggregator.value()["aggregationRule"]["clusterRoleSelectors"]) {
            allowance.spend(objects.len() * (1 + items(&selector["matchExpressions"]).len()))?;
            let parts =
                cluster_roles().filter(|(_, role)| selects(selector, role)).map(|(part, _)| part);
            selected.entry(id).or_default().extend(parts);
        }
    }
    let mut filled = Vec::new();
    for id in selected.keys() {
        let (mut rights, mut seen, mut waiting) =
            (roles[*id].rights.clone(), BTreeSet::from([*id]), vec![*id]);
        while let Some(next) = waiting.pop() {
            for part in selected.get(next).into_iter().flatten() {
                allowance.spend(1)?;
                if seen.insert(part) {
                    allowance.spend(roles[*part].rights.len())?;
                    rights.add(&roles[*part].rights);
                    waiting.push(part);
                }
            }
        }
        filled.push((*id, rights));
    }
    for (id, rights) in filled {
        roles.entry(id.clone()).and_modify(|role| role.rights = rights);
    }
    Ok(())
}

fn selects(selector: &Value, role: &Object) -> bool {
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    let holds = |expression: &Value| {
        let label = role.label(text(&expression["key"]));
        let listed = || {
            label.is_some_and(|label| {
                items(&expression["values"]).iter().any(|value| value == label)
            })
        };
        match text(&expression["operator"]) {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            _ => false,
        }
    };
    labels.all(|(key, value)| role.label(key) == Some(text(value)))
        && items(&selector["matchExpressions"]).iter().all(holds)
}
