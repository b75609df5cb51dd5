//! Takes fields out of a Tenant's spec one by one, so that whatever remains is known to be lost.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Something that was not carried over, or not exactly.
#[derive(Debug, PartialEq)]
pub struct Gap {
    /// Such as `spec.storageClasses.default`. Empty for the whole object.
    pub field: String,
    pub why: String,
}

impl Gap {
    pub(super) fn of_all(why: impl Into<String>) -> Self {
        Self { field: String::new(), why: why.into() }
    }
}

/// By the end of a field's path: what to do where it has no counterpart.
const ADVICE: &[(&str, &str)] = &[
    ("Regex", "The shipped guardrails take lists. List the names, or write a guardrail."),
    (".matchLabels", "The shipped guardrails take names, not labels. List the names."),
    (".matchExpressions", "The shipped guardrails take names, not labels. List the names."),
    (".default", "Leasehold sets no default class. The cluster's own default applies."),
    (
        ".cordoned",
        "Nothing freezes a whole tenant. A namespace is frozen once its end date passes.",
    ),
    (".preventDeletion", "A tenant that has namespaces cannot be deleted. Protect those instead."),
    (".forceTenantPrefix", "A workflow's condition can test request.namespace for a prefix."),
    (".hostnameCollisionScope", "Collisions are not checked. Give each tenant its own hostnames."),
    (".forbiddenLabels", "A request may set only the profile's allowed_labels."),
    (".forbiddenAnnotations", "A request may set only the profile's allowed_annotations."),
    (".proxySettings", "The gateway lists kinds by cluster, in its setting gateway_lists."),
];

pub(super) struct Fields {
    spec: Value,
    gaps: Vec<Gap>,
}

impl Fields {
    pub fn of(spec: &Value) -> Self {
        Self { spec: spec.clone(), gaps: Vec::new() }
    }

    fn at(&mut self, path: &str) -> Option<&mut Value> {
        self.spec.pointer_mut(&format!("/{}", path.replace('.', "/")))
    }

    /// None where the field is missing. One of another shape stays, and so is listed.
    pub fn take<T: DeserializeOwned>(&mut self, path: &str) -> Option<T> {
        let field = self.at(path).filter(|field| !field.is_null())?;
        let taken = T::deserialize(&*field).ok()?;
        *field = Value::Null;
        Some(taken)
    }

    pub fn has(&mut self, path: &str) -> bool {
        self.at(path).is_some_and(|field| !says_nothing(field))
    }

    /// The path of each item of a list.
    pub fn items(&mut self, path: &str) -> Vec<String> {
        let count = self.at(path).and_then(|list| list.as_array()).map_or(0, Vec::len);
        (0..count).map(|index| format!("{path}.{index}")).collect()
    }

    pub fn note(&mut self, path: &str, why: impl Into<String>) {
        self.gaps.push(Gap { field: format!("spec.{path}"), why: why.into() });
    }

    /// Leaves a field out with all that it holds.
    pub fn give_up(&mut self, path: &str, why: impl Into<String>) {
        self.take::<Value>(path);
        self.note(path, why);
    }

    pub fn into_gaps(mut self) -> Vec<Gap> {
        remaining(&self.spec, "spec", &mut self.gaps);
        self.gaps
    }
}

/// Capsule writes out empty values and its defaults.
fn says_nothing(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty() || text == "Disabled",
        Value::Array(items) => items.iter().all(says_nothing),
        Value::Object(fields) => fields.values().all(says_nothing),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

fn remaining(value: &Value, path: &str, gaps: &mut Vec<Gap>) {
    if says_nothing(value) {
        return;
    }
    let advice = ADVICE.iter().find(|(end, _)| path.ends_with(end)).map(|(_, advice)| *advice);
    match value {
        Value::Object(fields) if advice.is_none() => {
            for (key, field) in fields {
                remaining(field, &format!("{path}.{key}"), gaps);
            }
        }
        Value::Array(items) if advice.is_none() && items.iter().any(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                remaining(item, &format!("{path}.{index}"), gaps);
            }
        }
        _ => {
            let why = advice.unwrap_or("Leasehold has nothing that takes this value.");
            gaps.push(Gap { field: path.into(), why: why.into() });
        }
    }
}
