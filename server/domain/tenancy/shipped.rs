//! The profiles that come with Leasehold, and how a newer version of what ships meets an admin's
//! edits.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::profile::ProfileSpec;
use crate::domain::{formats::yaml, values::names::ProfileName};

pub fn profiles() -> &'static BTreeMap<ProfileName, ProfileSpec> {
    static ALL: LazyLock<BTreeMap<ProfileName, ProfileSpec>> = LazyLock::new(|| {
        let mut documents = yaml::read(include_str!("shipped.yaml")).expect("the file is YAML");
        serde_json::from_value(documents.remove(0)).expect("shipped profiles are valid")
    });
    &ALL
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    sqlx::Type,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum ShippedKind {
    Guardrail,
    Profile,
    /// A guardrail that new installations have on by default.
    Default,
}

/// `stored` with each field that has changed between `earlier` and `latest`, unless an admin has
/// changed it too. Also returns the names of the fields that stay for that reason.
pub fn merged(earlier: &Value, latest: &Value, stored: &Value) -> (Value, Vec<String>) {
    let versions = [earlier, latest].into_iter().filter_map(Value::as_object);
    let fields: BTreeSet<_> = versions.flat_map(|version| version.keys()).collect();
    let mut merged = stored.as_object().cloned().unwrap_or_default();
    let mut kept = Vec::new();
    for field in fields {
        if earlier[field] == latest[field] || stored[field] == latest[field] {
            continue;
        }
        if stored[field] != earlier[field] {
            kept.push(field.clone());
        } else if let Some(value) = latest.get(field) {
            merged.insert(field.clone(), value.clone());
        } else {
            merged.remove(field);
        }
    }
    (merged.into(), kept)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_update_leaves_what_an_admin_changed() {
        let earlier = json!({"policy": 1, "params": 1, "description": 1, "dropped": 1});
        let latest = json!({"policy": 2, "params": 2, "description": 1, "added": 2});
        let stored = json!({"policy": 1, "params": 3, "description": 3, "dropped": 1});
        let expected = json!({"policy": 2, "params": 3, "description": 3, "added": 2});
        assert_eq!(merged(&earlier, &latest, &stored), (expected, vec!["params".into()]));
    }
}
