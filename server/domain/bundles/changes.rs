//! The difference between two bundles, field by field, and the digest that an approver signs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{
    Bundle,
    compare::{FieldChange, changed_fields},
    kind_of,
    kinds::Stage,
    name_of,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Add,
    Alter,
    Remove,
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
    /// None if nothing differs.
    fn between(before: Option<&Value>, after: Option<&Value>) -> Option<Self> {
        let (action, object, fields) = match (before, after) {
            (None, None) => return None,
            (None, Some(added)) => (Action::Add, added, Vec::new()),
            (Some(removed), None) => (Action::Remove, removed, Vec::new()),
            (Some(before), Some(after)) => (Action::Alter, after, changed_fields(before, after)),
        };
        if action == Action::Alter && fields.is_empty() {
            return None;
        }
        Some(Self {
            action,
            kind: kind_of(object).into(),
            name: name_of(object).into(),
            fields,
            before: before.cloned(),
            after: after.cloned(),
        })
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
        changes.sort_by_key(|change| Stage::of(change.object()));
        Self(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn applied_to(&self, bundle: &Bundle) -> Bundle {
        let mut objects = bundle.0.clone();
        for change in &self.0 {
            let key = format!("{}/{}", change.kind, change.name);
            let Some(after) = &change.after else {
                objects.remove(&key);
                continue;
            };
            match objects.get_mut(&key) {
                Some(stored) if change.action == Action::Alter => {
                    for field in &change.fields {
                        set_field(stored, &field.path, &field.new);
                    }
                }
                Some(_) | None => {
                    objects.insert(key, after.clone());
                }
            }
        }
        Bundle(objects)
    }

    /// `terms` is what the request means beyond its objects, such as a grant's duration.
    pub fn digest(&self, terms: Value) -> String {
        let signed = |change: &Change| match change.action {
            Action::Alter => json!([change.action, change.kind, change.name, change.fields]),
            Action::Add | Action::Remove => json!([change.action, change.object()]),
        };
        let mut all = json!([terms, self.0.iter().map(signed).collect::<Vec<_>>()]);
        all.sort_all_objects();
        format!("sha256:{}", hex::encode(Sha256::digest(all.to_string())))
    }
}

/// Setting a field to null removes it, and every map that this leaves empty.
fn set_field(target: &mut Value, path: &[String], new: &Value) {
    let Some((key, rest)) = path.split_first() else {
        *target = new.clone();
        return;
    };
    if !target.is_object() {
        *target = json!({});
    }
    set_field(&mut target[key], rest, new);
    let holds_nothing = target[key].as_object().is_none_or(serde_json::Map::is_empty);
    if new.is_null()
        && holds_nothing
        && let Some(map) = target.as_object_mut()
    {
        map.remove(key);
    }
}
