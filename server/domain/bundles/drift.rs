//! How a live object differed from its bundle.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{FieldChange, changes::uncovered, key_of};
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
        let found = live
            .map(|live| uncovered(live, wanted))
            .unwrap_or_default()
            .into_iter()
            .take(MOST_FIELDS);
        let fields = found.map(|field| FieldChange { old: storable(field.old), ..field }).collect();
        Self {
            object: key_of(wanted),
            deleted: live.is_none(),
            manager: live.and_then(last_writer),
            fields,
        }
    }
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
        entry["fieldsV1"]
            .as_object()
            .is_some_and(|fields| fields.keys().all(|field| field == "f:status"))
    };
    let entries = live["metadata"]["managedFields"].as_array()?.iter();
    let others = entries.filter(|entry| entry["manager"] != labels::MANAGER && !only_status(entry));
    Some(others.max_by_key(|entry| entry["time"].as_str())?["manager"].as_str()?.into())
}
