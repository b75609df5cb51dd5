//! Changes to objects that may have any shape: where a map is expected and something else is found,
//! nothing happens.

use serde_json::Value;

use crate::domain::manifest::items;

/// Sets what `target` lacks of `defaults`, at any depth.
pub fn fill(target: &mut Value, defaults: Value) {
    match (target, defaults) {
        (target @ Value::Null, defaults @ Value::Object(_)) => {
            *target = Value::Object(Default::default());
            fill(target, defaults);
        }
        (target @ Value::Null, defaults) => *target = defaults,
        (Value::Object(map), Value::Object(defaults)) => {
            for (key, default) in defaults.into_iter().filter(|(_, default)| !default.is_null()) {
                fill(map.entry(key).or_insert(Value::Null), default);
            }
        }
        _ => {}
    }
}

/// The same at `pointer`, if there is a map.
pub fn fill_at(parent: &mut Value, pointer: &str, defaults: Value) {
    if let Some(target) = parent.pointer_mut(pointer).filter(|target| target.is_object()) {
        fill(target, defaults);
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
