//! One Kubernetes object, known to have a kind, an API version and a name.

use std::fmt;

use serde_json::{Map, Value};

use super::{Catalog, ManifestError};
use crate::domain::clipped;

pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Clone, Debug)]
pub struct Object {
    value: Value,
    /// Where its document starts.
    line: Option<usize>,
}

/// The text in `value`, or none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items in `value`, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A Deployment or CRD under a misspelt kind would pass unexamined.
fn is_well_spelt(api_version: &str, kind: &str) -> bool {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let camel_case = kind.starts_with(char::is_uppercase) && kind.contains(char::is_lowercase);
    api_version.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "./-".contains(c))
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && (camel_case || !Catalog::is_built_in(group))
}

impl Object {
    pub fn new(value: Value, line: Option<usize>) -> Result<Self, ManifestError> {
        let metadata = &value["metadata"];
        let absent_or =
            |key: &str, fits: fn(&Value) -> bool| metadata[key].is_null() || fits(&metadata[key]);
        let fault = if !value.is_object() {
            "is not a Kubernetes object: it is not a YAML map"
        } else if text(&value["kind"]).is_empty() {
            "is not a Kubernetes object: it has no kind"
        } else if text(&value["apiVersion"]).is_empty() {
            "has no apiVersion"
        } else if !is_well_spelt(text(&value["apiVersion"]), text(&value["kind"])) {
            "has a misspelt kind or apiVersion: check its capitals, spaces and punctuation"
        } else if !absent_or("name", Value::is_string) || !absent_or("namespace", Value::is_string)
        {
            "has a name or namespace that is not text: put it in quotes"
        } else if text(&metadata["name"]).is_empty() && text(&metadata["generateName"]).is_empty() {
            "has no metadata.name"
        } else if !absent_or("labels", Value::is_object)
            || !absent_or("annotations", Value::is_object)
        {
            "has labels or annotations that are not a map"
        } else {
            return Ok(Self { value, line });
        };
        let object =
            line.map_or_else(|| "A document".into(), |line| format!("The document at line {line}"));
        Err(ManifestError::Invalid { object, fault: fault.into() })
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn into_value(self) -> Value {
        self.value
    }

    /// For changes that leave the kind and `metadata` in place.
    pub fn fields_mut(&mut self) -> &mut Map<String, Value> {
        self.value.as_object_mut().expect("an object is a map")
    }

    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub fn api_version(&self) -> &str {
        text(&self.value["apiVersion"])
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        text(&self.value["kind"])
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// The name, or failing that the prefix from which the API server makes one.
    pub fn name(&self) -> &str {
        let metadata = &self.value["metadata"];
        metadata["name"]
            .as_str()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| text(&metadata["generateName"]))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.value["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    pub fn set_namespace(&mut self, namespace: &str) {
        self.value["metadata"]["namespace"] = namespace.into();
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["labels"][key].as_str()
    }

    pub fn set_label(&mut self, key: &str, value: &str) {
        self.value["metadata"]["labels"][key] = value.into();
    }

    /// Where a built-in workload keeps its pod's spec, as a JSON pointer.
    pub fn pod_spec_pointer(&self) -> Option<&'static str> {
        match (self.group(), self.kind()) {
            ("", "Pod") => Some("/spec"),
            ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template/spec"),
            ("apps" | "extensions", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("batch", "Job")
            | ("", "ReplicationController") => Some("/spec/template/spec"),
            _ => None,
        }
    }

    pub fn pod_spec(&self) -> Option<&Value> {
        self.value.pointer(self.pod_spec_pointer()?)
    }

    pub fn pod_spec_mut(&mut self) -> Option<&mut Value> {
        let pointer = self.pod_spec_pointer()?;
        self.value.pointer_mut(pointer)
    }

    /// The pod's spec with its metadata.
    pub(crate) fn pod_template_mut(&mut self) -> Option<&mut Value> {
        let pointer = self.pod_spec_pointer()?.strip_suffix("/spec")?;
        self.value.pointer_mut(pointer)
    }

    /// An error about this object. `fault` completes the sentence.
    pub fn invalid(&self, fault: impl Into<String>) -> ManifestError {
        let place = self.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        ManifestError::Invalid { object: format!("{self}{place}"), fault: fault.into() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespace =
            self.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        f.write_str(&clipped(&format!("{} {namespace}{}", self.kind(), self.name()), 400))
    }
}
