//! The manifests in a profile's `objects`: how they are read, what is refused, and their
//! placeholders.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};

use crate::{
    domain::{
        bundles::{NAME, key_of},
        manifest::{Catalog, KindScope, Manifest, ManifestError, Object},
        values::labels,
    },
    error::FieldError,
};

const MOST_OBJECTS: usize = 50;
const MOST_BYTES: usize = 256 << 10;
const OPENING: &str = "${leasehold.";
const NAMESPACE: &str = "${leasehold.namespace}";
const PLACEHOLDERS: [&str; 3] = [NAMESPACE, "${leasehold.tenant}", "${leasehold.cluster}"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// What an API server adds to `metadata`, and so what a manifest that was read from one has.
const BOOKKEEPING: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/// For `deserialize_with`: a list of objects, or the text of a manifest.
pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Value>, D::Error> {
    let manifest = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(Vec::new()),
        Value::Array(objects) => Manifest::from_values(objects),
        Value::String(text) if text.len() <= 2 * MOST_BYTES => Manifest::read_sent(text.as_bytes()),
        Value::String(_) => return Err(de::Error::custom(too_large())),
        Value::Bool(_) | Value::Number(_) | Value::Object(_) => {
            return Err(de::Error::custom("Give a list of objects, or a manifest as text."));
        }
    };
    match manifest {
        Ok(manifest) => Ok(manifest.objects.into_iter().map(Object::into_value).collect()),
        Err(ManifestError::Empty) => Ok(Vec::new()),
        Err(unreadable) => Err(de::Error::custom(unreadable)),
    }
}

fn too_large() -> String {
    format!("A profile's objects are at most {} KiB together.", MOST_BYTES >> 10)
}

pub(super) fn faults(objects: &[Value]) -> Vec<FieldError> {
    if objects.len() > MOST_OBJECTS {
        return vec![FieldError::new("objects", format!("Give at most {MOST_OBJECTS}."))];
    }
    if json!(objects).to_string().len() > MOST_BYTES {
        return vec![FieldError::new("objects", too_large())];
    }
    let mut faults = Vec::new();
    let mut keys = BTreeSet::new();
    for (index, object) in objects.iter().enumerate() {
        let key = key_of(object);
        let mut outcome = check(object);
        if outcome.is_ok() && !keys.insert(key.clone()) {
            outcome = Err("It stands in the profile twice.".into());
        }
        if let Err(why) = outcome {
            faults.push(FieldError::new(format!("objects.{index}"), format!("{key}: {why}")));
        }
    }
    faults
}

fn check(value: &Value) -> Result<(), String> {
    let manifest = Manifest::from_values([value.clone()]).map_err(|why| why.to_string())?;
    let [object] = &manifest.objects[..] else { return Err("Give one object.".into()) };
    check_kind(object)?;
    check_metadata(object)?;
    check_placeholders(value)
}

fn check_kind(object: &Object) -> Result<(), String> {
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "./-".contains(c));
    if !is_plain(object.api_version()) || !object.kind().chars().all(|c| c.is_ascii_alphanumeric())
    {
        return Err("Its apiVersion and kind must be plain names, without placeholders.".into());
    }
    let advice = match object.kind() {
        "Secret" if object.group().is_empty() => {
            "A Secret's value must not be stored here. Keep it on the cluster, and name it in copies."
        }
        "RoleBinding" | "ClusterRoleBinding" => "Give roles with the profile's grants.",
        "ResourceQuota" => "Set caps with the profile's quota.",
        "LimitRange" => "Use the profile's default_requests, default_limits and max_limits.",
        "NetworkPolicy" => "Use the profile's network and egress, or request a connection.",
        "Namespace" | "ClusterRole" => CLUSTER_SCOPED,
        _ if Catalog::default().scope_of(object) == Some(KindScope::Cluster) => CLUSTER_SCOPED,
        _ => return Ok(()),
    };
    Err(advice.into())
}

pub(crate) const CLUSTER_SCOPED: &str =
    "This kind is cluster-scoped, and objects holds only what goes into a namespace.";

fn check_metadata(object: &Object) -> Result<(), String> {
    let metadata = &object.value()["metadata"];
    let name = metadata["name"].as_str().unwrap_or_default();
    if name.trim_matches('.').is_empty() || name.len() > 253 || name.contains(['/', '%']) {
        return Err("Give it a name of up to 253 characters, without / or %.".into());
    }
    if name.starts_with(NAME) {
        return Err(format!("Names that start with {NAME} are Leasehold's own."));
    }
    if object.namespace().is_some_and(|namespace| namespace != NAMESPACE) {
        return Err("Leave metadata.namespace out: it goes into every namespace.".into());
    }
    for (field, value) in metadata.as_object().into_iter().flatten() {
        match field.as_str() {
            "name" | "namespace" => {}
            "labels" | "annotations" => check_pairs(field, value)?,
            other if BOOKKEEPING.contains(&other) => {}
            other => return Err(format!("Leave metadata.{other} out.")),
        }
    }
    Ok(())
}

fn check_pairs(field: &str, pairs: &Value) -> Result<(), String> {
    if !pairs.is_null() && !pairs.is_object() {
        return Err(format!("metadata.{field} must be a map."));
    }
    for (key, value) in pairs.as_object().into_iter().flatten() {
        if key.starts_with(labels::OWN) {
            return Err(format!("{key} is reserved: Leasehold sets it."));
        }
        if !value.is_string() {
            return Err(format!("Put the value of {key} in quotes."));
        }
    }
    Ok(())
}

fn check_placeholders(value: &Value) -> Result<(), String> {
    match value {
        Value::String(text) => {
            let mut uses = text.match_indices(OPENING).map(|(at, _)| &text[at..]);
            let is_known = |rest: &str| PLACEHOLDERS.iter().any(|known| rest.starts_with(known));
            let Some(unknown) = uses.find(|rest| !is_known(rest)) else { return Ok(()) };
            let written = unknown.split_inclusive('}').next().unwrap_or_default();
            let written = crate::domain::clipped(written, 60);
            Err(format!("{written} is no placeholder. Use {}.", PLACEHOLDERS.join(", ")))
        }
        Value::Array(items) => items.iter().try_for_each(check_placeholders),
        Value::Object(fields) if fields.keys().any(|key| key.contains(OPENING)) => {
            Err("Placeholders are filled in values only, and one stands in a key.".into())
        }
        Value::Object(fields) => fields.values().try_for_each(check_placeholders),
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
    }
}

/// What the placeholders stand for. Each is a DNS label, so none can hold a placeholder itself.
pub(crate) struct Placeholders<'a> {
    pub namespace: &'a str,
    pub tenant: &'a str,
    pub cluster: &'a str,
}

impl Placeholders<'_> {
    /// The object as it goes into this namespace, without what a cluster had added to it.
    pub fn fill(&self, written: &Value) -> Value {
        let mut metadata =
            json!({"name": written["metadata"]["name"], "namespace": self.namespace});
        for part in ["labels", "annotations"] {
            let mut pairs: Map<_, _> =
                written["metadata"][part].as_object().cloned().unwrap_or_default();
            pairs.remove(LAST_APPLIED);
            metadata[part] = pairs.into();
        }
        let mut object = written.clone();
        object["metadata"] = metadata;
        if let Some(fields) = object.as_object_mut() {
            fields.shift_remove("status");
        }
        self.fill_strings(&mut object);
        object
    }

    /// Only parsed strings change, so no name can alter an object's shape.
    fn fill_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let names = [self.namespace, self.tenant, self.cluster];
                for (placeholder, name) in PLACEHOLDERS.into_iter().zip(names) {
                    *text = text.replace(placeholder, name);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_strings(item)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.fill_strings(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config_map(data: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
    }

    #[test]
    fn filling_changes_only_the_text_of_values() {
        let names = Placeholders { namespace: "123", tenant: "true", cluster: "null" };
        let written = config_map(json!({
            "number": "${leasehold.namespace}",
            "mixed": "${leasehold.tenant}: ${HOME} $${leasehold.cluster} {{ x }}",
        }));
        assert!(faults(std::slice::from_ref(&written)).is_empty());
        let filled = json!({"number": "123", "mixed": "true: ${HOME} $null {{ x }}"});
        assert_eq!(names.fill(&written)["data"], filled);
    }

    #[test]
    fn each_refusal_names_the_object_and_what_to_use() {
        let of_kind = |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
        for (object, advice) in [
            (of_kind("v1", "Secret"), "copies"),
            (of_kind("rbac.authorization.k8s.io/v1", "RoleBinding"), "grants"),
            (of_kind("v1", "ResourceQuota"), "quota"),
            (of_kind("v1", "LimitRange"), "default_limits"),
            (of_kind("networking.k8s.io/v1", "NetworkPolicy"), "egress"),
            (of_kind("storage.k8s.io/v1", "StorageClass"), "cluster-scoped"),
            (config_map(json!({"a": "${leasehold.name}"})), "${leasehold.name} is no placeholder"),
            (config_map(json!({"a": "${leasehold.tenant"})), "is no placeholder"),
            (config_map(json!({"${leasehold.tenant}": ""})), "in a key"),
        ] {
            let found = faults(std::slice::from_ref(&object));
            assert_eq!(found[0].field, "objects.0");
            assert!(found[0].message.starts_with(&key_of(&object)), "{}", found[0].message);
            assert!(found[0].message.contains(advice), "{}", found[0].message);
        }
    }
}
