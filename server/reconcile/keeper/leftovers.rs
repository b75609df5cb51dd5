//! Fields that an apply gave up and did not remove.
//!
//! Kubernetes 1.18 removes only the entries of lists and maps that an apply no longer names. Any
//! other field stays, with no manager.

use serde_json::{Map, Value, json};

use crate::domain::{manifest::items, values::labels::MANAGER};

/// A JSON patch that removes them from `applied`, which an apply made of `earlier`.
pub fn removal(earlier: &Value, applied: &Value) -> Option<Value> {
    let is_ours = |entry: &&Value| entry["manager"] == MANAGER && entry["operation"] == "Apply";
    let ours = items(&earlier["metadata"]["managedFields"]).iter().find(is_ours)?;
    let managers = items(&applied["metadata"]["managedFields"]).iter();
    let managed: Vec<_> = managers.map(|entry| &entry["fieldsV1"]).collect();
    let mut pointers = Vec::new();
    collect(&ours["fieldsV1"], &managed, applied, "", &mut pointers);
    if pointers.is_empty() {
        return None;
    }
    let version = &applied["metadata"]["resourceVersion"];
    let condition = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
    let removals = pointers.iter().map(|pointer| json!({"op": "remove", "path": pointer}));
    Some([condition].into_iter().chain(removals).collect())
}

/// `held` and `managed` are sets of fields in the `fieldsV1` format. They and `value` are those at
/// `pointer`.
fn collect(held: &Value, managed: &[&Value], value: &Value, pointer: &str, out: &mut Vec<String>) {
    for (element, held_within) in held.as_object().into_iter().flatten() {
        let Some((step, inner)) = follow(element, value) else { continue };
        let pointer = format!("{pointer}/{step}");
        let managed_within: Vec<_> = managed.iter().filter_map(|set| set.get(element)).collect();
        if managed_within.is_empty() && value.is_object() && pointer != "/metadata" {
            out.push(pointer);
        } else {
            collect(held_within, &managed_within, inner, &pointer, out);
        }
    }
}

/// What an element of a set of fields names within `value`, after its step in a JSON pointer.
fn follow<'a>(element: &str, value: &'a Value) -> Option<(String, &'a Value)> {
    if let Some(field) = element.strip_prefix("f:") {
        return Some((field.replace('~', "~0").replace('/', "~1"), value.get(field)?));
    }
    let key: Map<String, Value> = serde_json::from_str(element.strip_prefix("k:")?).ok()?;
    let has_key = |item: &Value| key.iter().all(|(field, wanted)| item[field] == *wanted);
    let index = items(value).iter().position(has_key)?;
    Some((index.to_string(), &value[index]))
}
