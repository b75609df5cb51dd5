//! The params that a profile or a tenant sets over a guardrail's own.
//!
//! A Namespace carries its overrides in annotations, and their hashes in labels. Each distinct
//! override gets a policy of its own, which selects the namespaces with that hash.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{Enforcement, GuardrailSpec, chosen};
use crate::{
    domain::{
        listed,
        values::{labels, names::GuardrailName},
    },
    error::FieldError,
};

const MOST_BYTES: usize = 16 << 10;

/// Each key takes the place of the same key in the guardrail's params.
pub type Overrides = Map<String, Value>;
pub type GuardrailParams = BTreeMap<GuardrailName, Overrides>;

/// A guardrail's overrides that some namespace has, by their hash.
pub(crate) type Variants = BTreeMap<String, Variant>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Variant {
    pub overrides: Overrides,
    pub actions: BTreeSet<Enforcement>,
}

pub(crate) fn size_fault(params: &GuardrailParams) -> Option<FieldError> {
    let advice = format!("They are at most {} KiB together.", MOST_BYTES >> 10);
    let is_too_large = json!(params).to_string().len() > MOST_BYTES;
    is_too_large.then(|| FieldError::new("guardrail_params", advice))
}

/// The text of the annotation, and the value of the label.
pub(super) fn marks(overrides: &Overrides) -> (String, String) {
    let mut sorted = json!(overrides);
    sorted.sort_all_objects();
    let text = sorted.to_string();
    let hash = hex::encode(&Sha256::digest(&text)[..10]);
    (text, hash)
}

/// The hash and the overrides that a Namespace has for one guardrail.
pub(crate) fn overrides_in(namespace: &Value, guardrail: &str) -> Option<(String, Overrides)> {
    let key = format!("{}{guardrail}", labels::PARAMS);
    let hash = namespace["metadata"]["labels"][&key].as_str()?;
    let text = namespace["metadata"]["annotations"][&key].as_str()?;
    Some((hash.into(), serde_json::from_str(text).ok()?))
}

/// A Namespace with only what chooses its guardrails, their params and its pod defaults.
pub(crate) fn choice_in(namespace: &Value) -> Value {
    let chooses = |key: &str| {
        key.starts_with(labels::GUARDRAIL)
            || key.starts_with(labels::PARAMS)
            || key == labels::POD_DEFAULTS
    };
    let mut choice = Value::Null;
    for field in ["labels", "annotations"] {
        let marks = namespace["metadata"][field].as_object().into_iter().flatten();
        for (key, value) in marks.filter(|(key, _)| chooses(key)) {
            choice["metadata"][field][key] = value.clone();
        }
    }
    choice
}

/// By guardrail.
pub(crate) fn variants<'a>(
    namespaces: impl Iterator<Item = &'a Value>,
) -> BTreeMap<String, Variants> {
    let mut all = BTreeMap::<String, Variants>::new();
    for namespace in namespaces {
        for (guardrail, enforcement) in chosen(namespace) {
            if let Some((hash, overrides)) = overrides_in(namespace, guardrail) {
                let variant = all.entry(guardrail.into()).or_default().entry(hash).or_default();
                variant.overrides = overrides;
                variant.actions.insert(enforcement);
            }
        }
    }
    all
}

impl GuardrailSpec {
    pub(crate) fn with_overrides(&self, overrides: &Overrides) -> Self {
        let mut params = self.params.as_object().cloned().unwrap_or_default();
        params.extend(overrides.clone());
        Self { params: params.into(), ..self.clone() }
    }

    /// The params that hold in a Namespace, if this is the guardrail `name`.
    pub(crate) fn params_in(&self, namespace: &Value, name: &str) -> Value {
        match overrides_in(namespace, name) {
            Some((_, overrides)) => self.with_overrides(&overrides).params,
            None => self.params.clone(),
        }
    }

    /// A misspelt key would leave the guardrail's own value in force, and a value of another type
    /// would make it refuse everything.
    pub(crate) fn check_overrides(&self, overrides: &Overrides) -> Result<(), String> {
        let own = self.params.as_object().ok_or("This guardrail has no params.")?;
        for (key, value) in overrides {
            let Some(present) = own.get(key) else {
                return Err(format!("It has no param {key}. It has: {}.", listed(own.keys())));
            };
            if !present.is_null() && type_of(present) != type_of(value) {
                return Err(format!("{key} must be {}.", type_of(present)));
            }
            let pair = present.get(0).zip(value.as_array());
            if let Some((example, items)) = pair
                && items.iter().any(|item| type_of(item) != type_of(example))
            {
                return Err(format!("Each entry of {key} must be {}.", type_of(example)));
            }
        }
        self.with_overrides(overrides).compile().map(drop).map_err(|error| error.plain())
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
