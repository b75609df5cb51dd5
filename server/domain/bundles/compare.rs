//! Compares objects: two revisions of one, or a live one with what it should be.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::kinds::Comparison;
use crate::domain::quota::quantity::Quantity;

/// One field of an altered object. A list counts as one field; null means absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    pub path: Vec<String>,
    pub old: Value,
    pub new: Value,
}

/// Every field in which two objects differ.
pub(crate) fn changed_fields(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut found = Vec::new();
    collect_changes(&mut Vec::new(), old, new, &mut found);
    found
}

fn collect_changes(path: &mut Vec<String>, old: &Value, new: &Value, found: &mut Vec<FieldChange>) {
    let is_map = |value: &Value| value.is_object() || value.is_null();
    let maps = [old, new].into_iter().filter_map(Value::as_object);
    let keys: BTreeSet<_> = maps.flat_map(|map| map.keys()).collect();
    if is_map(old) && is_map(new) && !keys.is_empty() {
        for key in keys {
            path.push(key.clone());
            collect_changes(path, &old[key], &new[key], found);
            path.pop();
        }
    } else if old != new {
        found.push(FieldChange { path: path.clone(), old: old.clone(), new: new.clone() });
    }
}

/// Whether a live object has all that `wanted` says. It may have more, and spell quantities its own
/// way.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    let comparison = Comparison::of(wanted);
    if let Comparison::ExactAt(path) = comparison
        && field_at(live, path) != field_at(wanted, path)
    {
        return false;
    }
    covers_part(live, wanted, comparison)
}

/// The fields for which `covers` fails.
pub(super) fn uncovered(live: &Value, wanted: &Value) -> Vec<FieldChange> {
    let comparison = Comparison::of(wanted);
    let mut fields = changed_fields(live, wanted);
    fields.retain(|field| {
        if let Comparison::ExactAt(path) = comparison
            && field.path[0] == path[0]
        {
            return true;
        }
        let is_named = !field.new.is_null();
        is_named && !covers_part(&field.old, &field.new, comparison)
    });
    fields
}

fn field_at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |parent, key| &parent[key])
}

fn covers_part(live: &Value, wanted: &Value, comparison: Comparison) -> bool {
    match (live, wanted) {
        // An empty selector means everything, so anything added to it changes its meaning.
        (Value::Object(live), Value::Object(wanted)) if wanted.is_empty() => live.is_empty(),
        (_, Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| covers_part(&live[key], wanted, comparison))
        }
        (Value::Array(live), Value::Array(wanted)) => {
            let mut pairs = live.iter().zip(wanted);
            live.len() == wanted.len()
                && pairs.all(|(live, wanted)| covers_part(live, wanted, comparison))
        }
        (Value::String(live), Value::String(wanted)) if live != wanted => {
            matches!(comparison, Comparison::Amounts) && is_same_amount(live, wanted)
        }
        _ => live == wanted,
    }
}

fn is_same_amount(one: &str, other: &str) -> bool {
    match (one.parse::<Quantity>(), other.parse::<Quantity>()) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
