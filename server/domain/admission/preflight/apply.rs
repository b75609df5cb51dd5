//! What `kubectl apply` makes of an object that exists: a merge of the file, the live object, and
//! the file that was applied last.

use serde_json::{Map, Value};

use crate::domain::{
    formats::json_size,
    manifest::{Catalog, items, text},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Kubernetes keeps at most 256 KiB of annotations, and no real ones hold as many values.
const MOST_LAST_APPLIED: usize = 60_000;

/// What the last apply set and this one does not is removed, and what others set stays.
pub(crate) fn applied(live: &Value, new: Value) -> Value {
    let last = live["metadata"]["annotations"][LAST_APPLIED].as_str();
    let last = last.filter(|text| json_size::count_values(text.as_bytes()) <= MOST_LAST_APPLIED);
    let last = last.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let group = text(&new["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
    let merge = Merge { is_strategic: Catalog::is_built_in(group), kind: text(&new["kind"]) };
    if live.is_null() { new } else { merge.value("", live, &last, &new) }
}

/// With the annotation in which kubectl records the file.
pub(crate) fn as_sent(mut object: Value) -> Value {
    if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
        annotations.shift_remove(LAST_APPLIED);
    }
    object["metadata"]["annotations"][LAST_APPLIED] = format!("{object}\n").into();
    object
}

struct Merge<'k> {
    /// Built-in kinds merge some lists item by item. In custom ones, a list is replaced.
    is_strategic: bool,
    kind: &'k str,
}

impl Merge<'_> {
    /// The field by which the items of a list are matched.
    fn key_of(&self, list: &str) -> Option<&'static str> {
        let key = match (list, self.kind) {
            _ if !self.is_strategic => return None,
            ("ports", "Service") => "port",
            ("ports", "NetworkPolicy" | "Endpoints" | "EndpointSlice") => return None,
            ("ports", _) => "containerPort",
            ("imagePullSecrets", "ServiceAccount") => return None,
            ("containers" | "initContainers" | "ephemeralContainers" | "env" | "volumes", _) => {
                "name"
            }
            ("imagePullSecrets" | "secrets" | "schedulingGates" | "resourceClaims", _) => "name",
            ("volumeMounts", _) => "mountPath",
            ("volumeDevices", _) => "devicePath",
            ("hostAliases", _) => "ip",
            ("topologySpreadConstraints", _) => "topologyKey",
            ("ownerReferences", _) => "uid",
            _ => return None,
        };
        Some(key)
    }

    /// Of these, one alternative stands at a time, so only the file's own fields stay.
    fn is_choice(&self, field: &str) -> bool {
        let is_budgets_selector = (field, self.kind) == ("selector", "PodDisruptionBudget");
        let is_choice = matches!(field, "strategy" | "volumes" | "resourceClaims");
        self.is_strategic && (is_choice || is_budgets_selector)
    }

    fn value(&self, field: &str, live: &Value, last: &Value, new: &Value) -> Value {
        match (live, new, self.key_of(field)) {
            (Value::Object(live), Value::Object(new), _) => self.map(field, live, last, new).into(),
            (Value::Array(live), Value::Array(new), Some(key)) => {
                self.list(field, key, [live, items(last), new]).into()
            }
            _ => new.clone(),
        }
    }

    fn map(
        &self,
        field: &str,
        live: &Map<String, Value>,
        last: &Value,
        new: &Map<String, Value>,
    ) -> Map<String, Value> {
        let is_others = |key: &String| !new.contains_key(key) && last.get(key).is_none();
        let others = live.iter().filter(|(key, _)| is_others(key) && !self.is_choice(field));
        let mut merged: Map<_, _> =
            others.map(|(key, value)| (key.clone(), value.clone())).collect();
        for (key, value) in new.iter().filter(|(_, value)| !value.is_null()) {
            let live = live.get(key).unwrap_or(&Value::Null);
            merged.insert(key.clone(), self.value(key, live, &last[key], value));
        }
        merged
    }

    fn list(&self, field: &str, key: &str, lists: [&[Value]; 3]) -> Vec<Value> {
        let [live, _, new] = lists;
        let by_key = lists.map(|list| {
            let keyed = list.iter().map(|item| (item[key].to_string(), item));
            keyed.collect::<std::collections::HashMap<_, _>>()
        });
        // Such as one port for both TCP and UDP.
        if by_key[0].len() < live.len() || by_key[2].len() < new.len() {
            return new.to_vec();
        }
        let find = |list: usize, item: &Value| by_key[list].get(&item[key].to_string()).copied();
        let merged = new.iter().map(|item| {
            let [live, last] = [0, 1].map(|list| find(list, item).unwrap_or(&Value::Null));
            self.value(field, live, last, item)
        });
        let others = live.iter().filter(|item| find(1, item).is_none() && find(2, item).is_none());
        merged.chain(others.cloned()).collect()
    }
}
