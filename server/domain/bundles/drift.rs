//! How a live object differed from its bundle.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    FieldChange,
    compare::{changed_fields, uncovered},
    key_of, kind_of,
};
use crate::domain::{clipped, values::labels};

const MOST_FIELDS: usize = 20;
const LONGEST_VALUE: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    /// As `Kind/name`.
    pub object: String,
    pub deleted: bool,
    /// The field manager that last wrote it, such as `kubectl-edit`.
    pub manager: Option<String>,
    /// `old` is what was found, and `new` what was put back.
    pub fields: Vec<FieldChange>,
}

impl Drift {
    pub fn between(live: Option<&Value>, wanted: &Value) -> Self {
        let fields = live.map(|live| uncovered(live, wanted)).unwrap_or_default();
        Self::new(live, wanted, fields)
    }

    /// How `live` differs from what the API server would make of it. None if it does not.
    pub(crate) fn from_dry_run(live: &Value, repaired: &Value) -> Option<Self> {
        let changed = changed_fields(&content(live), &content(repaired));
        let fields: Vec<_> = changed.into_iter().flat_map(by_item).collect();
        if fields.is_empty() {
            return None;
        }
        Some(Self::new(Some(live), repaired, fields))
    }

    fn new(live: Option<&Value>, wanted: &Value, mut fields: Vec<FieldChange>) -> Self {
        fields.truncate(MOST_FIELDS);
        for field in &mut fields {
            if kind_of(wanted) == "Secret" {
                field.old = "another value".into();
                field.new = "the approved one".into();
            }
            field.old = storable(field.old.take());
        }
        Self {
            object: key_of(wanted),
            deleted: live.is_none(),
            manager: live.and_then(last_writer),
            fields,
        }
    }
}

/// An object without the API server's own bookkeeping.
fn content(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut content = object.clone();
    content["status"] = Value::Null;
    content["metadata"] =
        json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
    content
}

/// Looks into lists of one length, so that a changed image shows without its whole container.
fn by_item(field: FieldChange) -> Vec<FieldChange> {
    let (Some(old), Some(new)) = (field.old.as_array(), field.new.as_array()) else {
        return vec![field];
    };
    if old.len() != new.len() {
        return vec![field];
    }
    let mut found = Vec::new();
    for (index, (old, new)) in old.iter().zip(new).enumerate() {
        for inner in changed_fields(old, new) {
            let path = [field.path.clone(), vec![index.to_string()], inner.path].concat();
            found.extend(by_item(FieldChange { path, ..inner }));
        }
    }
    found
}

/// Anyone may have written it, at any length, and Postgres cannot store a NUL.
fn storable(value: Value) -> Value {
    let text = value.to_string();
    if text.len() > LONGEST_VALUE || text.contains("\\u0000") {
        clipped(&text, LONGEST_VALUE).into()
    } else {
        value
    }
}

fn last_writer(live: &Value) -> Option<String> {
    let only_status = |entry: &Value| {
        let fields = entry["fieldsV1"].as_object();
        entry["subresource"] == "status"
            || fields.is_some_and(|fields| fields.keys().all(|field| field == "f:status"))
    };
    let entries = live["metadata"]["managedFields"].as_array()?.iter();
    let others = entries.filter(|entry| entry["manager"] != labels::MANAGER && !only_status(entry));
    let latest = others.max_by_key(|entry| entry["time"].as_str())?;
    latest["manager"].as_str().map(String::from)
}
