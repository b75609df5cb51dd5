//! Changes to objects that may have any shape: where a map is expected and something else is found,
//! nothing happens.

use serde_json::Value;

use crate::domain::{formats::json_size, manifest::items};

/// Kubernetes keeps at most 256 KiB of annotations, and no real ones hold as many.
const MOST_LAST_APPLIED: usize = 60_000;

/// Sets what `target` lacks of `defaults`, at any depth.
pub fn fill(target: &mut Value, defaults: Value) {
    match (target, defaults) {
        (target @ Value::Null, defaults) => *target = defaults,
        (Value::Object(map), Value::Object(defaults)) => {
            for (key, default) in defaults.into_iter().filter(|(_, default)| !default.is_null()) {
                fill(map.entry(key).or_insert(Value::Null), default);
            }
        }
        _ => {}
    }
}

/// The maps in the list at `pointer`.
pub fn each<'a>(
    parent: &'a mut Value,
    pointer: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent
        .pointer_mut(pointer)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter(|item| item.is_object())
}

/// Adds to the list `field` of a map.
pub fn push(parent: &mut Value, field: &str, item: Value) {
    if let Some(map) = parent.as_object_mut() {
        let list = [items(map.get(field).unwrap_or(&Value::Null)), &[item]].concat();
        map.insert(field.into(), list.into());
    }
}

pub fn containers(pod_spec: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers"].into_iter().flat_map(|list| items(&pod_spec[list]))
}

/// `new` over `old`, as `kubectl apply` would leave it: what the last apply set and this one does
/// not is removed.
pub fn applied(old: &Value, new: Value) -> Value {
    let last =
        old["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].as_str();
    let last = last.filter(|text| json_size::count_values(text.as_bytes()) <= MOST_LAST_APPLIED);
    let mut merged = old.clone();
    drop_left(
        &mut merged,
        &last.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
        &new,
    );
    json_patch::merge(&mut merged, &new);
    merged
}

fn drop_left(live: &mut Value, last: &Value, new: &Value) {
    let Some(live) = live.as_object_mut() else { return };
    for (key, was) in last.as_object().into_iter().flatten() {
        match (live.get_mut(key), &new[key]) {
            (_, Value::Null) => drop(live.remove(key)),
            (Some(live), new) => drop_left(live, was, new),
            (None, _) => {}
        }
    }
}

/// The JSON Patch of a change to `object`.
pub fn recorded(object: &mut Value, change: impl FnOnce(&mut Value)) -> Vec<Value> {
    let before = object.clone();
    change(object);
    json_patch::diff(&before, object)
        .0
        .iter()
        .map(|operation| serde_json::json!(operation))
        .collect()
}
