//! How an operator's live objects may differ from its manifest, and how part of one is changed.

use serde_json::{Map, Value};

use super::kind_of;

/// `wanted`, with the fields that a manifest leaves to the running system taken from `live`.
pub(crate) fn with_runtime_values(wanted: &Value, live: &Value) -> Value {
    let mut wanted = wanted.clone();
    keep_authorities(&mut wanted, live);
    match kind_of(&wanted) {
        // An autoscaler may choose any number of replicas that the manifest leaves open, but none.
        "Deployment" | "StatefulSet"
            if wanted["spec"]["replicas"].is_null() && live["spec"]["replicas"] == 0 =>
        {
            wanted["spec"]["replicas"] = 1.into();
        }
        // The cluster fills in an aggregated role.
        "ClusterRole" => {
            if wanted["aggregationRule"].is_object()
                && let Some(role) = wanted.as_object_mut()
            {
                role.remove("rules");
            }
        }
        // An empty value is a place for the operator to fill, as with its certificate.
        "Secret" | "ConfigMap" => {
            let data = wanted.get_mut("data").and_then(Value::as_object_mut);
            for (key, value) in data.into_iter().flatten() {
                if value == "" && live["data"][key].is_string() {
                    *value = live["data"][key].clone();
                }
            }
        }
        _ => {}
    }
    wanted
}

/// The `caBundle` of a webhook, an API service or a CRD is injected, and renewed, while it runs.
fn keep_authorities(wanted: &mut Value, live: &Value) {
    match wanted {
        Value::Object(fields) => {
            for (key, value) in fields {
                if key == "caBundle" && live[key].is_string() {
                    *value = live[key].clone();
                } else {
                    keep_authorities(value, &live[key]);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                keep_authorities(item, &live[index]);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}

/// A merge patch that makes in `live` the changes from `before` to `after`, and undoes no edit.
/// None if there is nothing to change.
pub(crate) fn watch_list_patch(live: &Value, before: &Value, after: &Value) -> Option<Value> {
    let mut changed = live.clone();
    carry(&mut changed, before, after);
    let mut patch = Map::new();
    for (field, value) in changed.as_object()? {
        if *value != live[field] {
            patch.insert(field.clone(), value.clone());
        }
    }
    (!patch.is_empty()).then_some(patch.into())
}

fn carry(live: &mut Value, before: &Value, after: &Value) {
    if before == after {
        return;
    }
    if live == before {
        *live = after.clone();
        return;
    }
    match (live, before, after) {
        (Value::Object(live), Value::Object(before), Value::Object(_)) => {
            for (key, old) in before {
                if let Some(field) = live.get_mut(key) {
                    carry(field, old, &after[key]);
                }
            }
        }
        (Value::Array(live), Value::Array(before), Value::Array(after))
            if before.len() == after.len() =>
        {
            for (old, new) in before.iter().zip(after) {
                if let Some(item) = live.iter_mut().find(|item| is_same_item(item, old)) {
                    carry(item, old, new);
                }
            }
        }
        // A flag that is repeated for each namespace.
        (Value::Array(live), Value::Array(before), Value::Array(after))
            if after.iter().all(Value::is_string) =>
        {
            live.retain(|item| after.contains(item) || !before.contains(item));
            let added: Vec<_> = after
                .iter()
                .filter(|it| !before.contains(it) && !live.contains(it))
                .cloned()
                .collect();
            live.extend(added);
        }
        // Someone has edited this very field.
        _ => {}
    }
}

/// Containers, variables and webhooks are told apart by name, and arguments by their text.
fn is_same_item(live: &Value, old: &Value) -> bool {
    match old.get("name") {
        Some(name) => live["name"] == *name,
        None => live == old,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn workload(image: &str, args: Value) -> Value {
        json!({"spec": {"containers": [{"name": "manager", "image": image, "args": args}]}})
    }

    #[test]
    fn a_new_watch_list_leaves_other_edits_and_an_edited_list_alone() {
        let before = workload("v1", json!(["--watch=a"]));
        let after = workload("v1", json!(["--watch=a,b"]));
        let debugged = workload("debug", json!(["-v", "--watch=a"]));
        let patch = watch_list_patch(&debugged, &before, &after);
        assert_eq!(patch, Some(workload("debug", json!(["-v", "--watch=a,b"]))));
        assert_eq!(watch_list_patch(&workload("v1", json!(["--watch=x"])), &before, &after), None);
    }

    #[test]
    fn what_the_running_system_fills_in_is_kept() {
        let hook = |authority| json!({"webhooks": [{"clientConfig": {"caBundle": authority}}]});
        assert_eq!(with_runtime_values(&hook("Cg=="), &hook("injected")), hook("injected"));

        let secret = |key, licence| json!({"kind": "Secret", "data": {"key": key, "l": licence}});
        let kept = with_runtime_values(&secret("", "approved"), &secret("made", "edited"));
        assert_eq!(kept, secret("made", "approved"));

        let open = json!({"kind": "Deployment", "spec": {}});
        let scaled = |replicas| json!({"kind": "Deployment", "spec": {"replicas": replicas}});
        assert_eq!(with_runtime_values(&open, &scaled(3)), open);
        assert_eq!(with_runtime_values(&open, &scaled(0)), scaled(1));
    }
}
