//! The difference between two bundles, field by field, and the digest that an approver signs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Bundle, kind_of, name_of, rank};
use crate::domain::quota::quantity::Quantity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Add,
    Alter,
    Remove,
}

/// One field of an altered object. A list counts as one field; null means absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    pub path: Vec<String>,
    pub old: Value,
    pub new: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub action: Action,
    pub kind: String,
    pub name: String,
    /// For `alter`: all that the digest covers. The rest of `before` and `after` is context.
    pub fields: Vec<FieldChange>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The objects that a request adds, alters or removes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangeSet(pub Vec<Change>);

impl Change {
    fn between(before: Option<&Value>, after: Option<&Value>) -> Option<Self> {
        let mut fields = Vec::new();
        let (action, object) = match (before, after) {
            (Some(before), Some(after)) => {
                compare(&mut Vec::new(), before, after, &mut fields);
                (Action::Alter, Some(after).filter(|_| !fields.is_empty())?)
            }
            (None, object) => (Action::Add, object?),
            (object, None) => (Action::Remove, object?),
        };
        let (kind, name) = (kind_of(object).into(), name_of(object).into());
        Some(Self { action, kind, name, fields, before: before.cloned(), after: after.cloned() })
    }

    pub fn object(&self) -> &Value {
        self.after.as_ref().or(self.before.as_ref()).unwrap_or(&Value::Null)
    }
}

impl ChangeSet {
    pub fn between(before: &Bundle, after: &Bundle) -> Self {
        let keys: BTreeSet<_> = before.0.keys().chain(after.0.keys()).collect();
        let mut changes: Vec<_> = keys
            .iter()
            .filter_map(|key| Change::between(before.get(key), after.get(key)))
            .collect();
        changes.sort_by_key(|change| rank(change.object()));
        Self(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn applied_to(&self, bundle: &Bundle) -> Bundle {
        let mut objects = bundle.0.clone();
        for change in &self.0 {
            let key = format!("{}/{}", change.kind, change.name);
            match (&change.after, objects.get_mut(&key)) {
                (None, _) => drop(objects.remove(&key)),
                (Some(_), Some(stored)) if change.action == Action::Alter => {
                    change.fields.iter().for_each(|field| set(stored, &field.path, &field.new));
                }
                (Some(after), _) => drop(objects.insert(key, after.clone())),
            }
        }
        Bundle(objects)
    }

    /// `terms` is what the request means beyond its objects, such as a grant's duration.
    pub fn digest(&self, terms: Value) -> String {
        let signed = |change: &Change| match change.action {
            Action::Alter => json!([change.action, change.kind, change.name, change.fields]),
            _ => json!([change.action, change.object()]),
        };
        let mut all = json!([terms, self.0.iter().map(signed).collect::<Vec<_>>()]);
        all.sort_all_objects();
        format!("sha256:{}", hex::encode(Sha256::digest(all.to_string())))
    }
}

fn compare(path: &mut Vec<String>, old: &Value, new: &Value, found: &mut Vec<FieldChange>) {
    let is_map = |value: &Value| value.is_object() || value.is_null();
    let keys: BTreeSet<_> =
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
    if is_map(old) && is_map(new) && !keys.is_empty() {
        for key in keys {
            path.push(key.clone());
            compare(path, &old[key], &new[key], found);
            path.pop();
        }
    } else if old != new {
        found.push(FieldChange { path: path.clone(), old: old.clone(), new: new.clone() });
    }
}

fn set(target: &mut Value, path: &[String], new: &Value) {
    let Some((key, rest)) = path.split_first() else { return *target = new.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    set(&mut target[key], rest, new);
    let emptied = new.is_null() && target[key].as_object().is_none_or(serde_json::Map::is_empty);
    if let Some(map) = target.as_object_mut().filter(|_| emptied) {
        map.remove(key);
    }
}

/// Whether a live object has all that `wanted` says. It may have more, and spell quantities its own
/// way.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    let amounts = matches!(kind_of(wanted), "ResourceQuota" | "LimitRange");
    // A field that is added to a policy's rule can let in anyone.
    let same_rules =
        kind_of(wanted) != "NetworkPolicy" || live["spec"]["ingress"] == wanted["spec"]["ingress"];
    same_rules && covers_part(live, wanted, amounts)
}

/// The fields for which `covers` fails.
pub(super) fn uncovered(live: &Value, wanted: &Value) -> Vec<FieldChange> {
    let mut fields = Vec::new();
    compare(&mut Vec::new(), live, wanted, &mut fields);
    fields.retain(|FieldChange { path, old, new }| match kind_of(wanted) {
        "NetworkPolicy" if path[0] == "spec" => true,
        kind => {
            !new.is_null() && !covers_part(old, new, matches!(kind, "ResourceQuota" | "LimitRange"))
        }
    });
    fields
}

fn covers_part(live: &Value, wanted: &Value, amounts: bool) -> bool {
    match (live, wanted) {
        // An empty selector means everything, so anything added to it changes its meaning.
        (Value::Object(live), Value::Object(wanted)) if wanted.is_empty() => live.is_empty(),
        (_, Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| covers_part(&live[key], wanted, amounts))
        }
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len()
                && live.iter().zip(wanted).all(|(live, wanted)| covers_part(live, wanted, amounts))
        }
        (Value::String(live), Value::String(wanted)) if amounts && live != wanted => {
            live.parse::<Quantity>().is_ok_and(|live| Ok(live) == wanted.parse())
        }
        _ => live == wanted,
    }
}
