//! Rewrites a v1beta1 CRD as v1, spelling out the defaults that differ between the two.

use serde_json::{Value, json};

use super::{
    Code, GROUP,
    fault::{Faults, Kind},
    walk::{Node, PRESERVE, get, take},
};
use crate::domain::manifest::{Object, items, text};

const REMOVED: Kind =
    Kind { versions: "1.22 and later", ..Kind::refused(Code::V1beta1Removed, "rewrite it as v1") };
pub const APPROVAL: &str = "api-approved.kubernetes.io";
/// What v1beta1 states once for all versions, and its key in a version.
pub const SHARED: [(&str, &str); 3] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
];

/// Whether the group belongs to Kubernetes itself.
pub fn is_protected(group: &str) -> bool {
    let group = format!(".{group}");
    group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")
}

pub fn convert(crd: &mut Object, faults: &mut Faults) {
    faults.add(&REMOVED, "apiVersion", &format!("is {GROUP}/v1beta1, which is gone"));
    let fields = crd.fields_mut();
    fields.insert("apiVersion".into(), format!("{GROUP}/v1").into());
    take(fields, "status");
    if is_protected(text(&fields["spec"]["group"]))
        && fields["metadata"]["annotations"][APPROVAL].is_null()
    {
        fields["metadata"]["annotations"][APPROVAL] = "unapproved, converted from v1beta1".into();
    }
    let Some(spec) = fields["spec"].as_object_mut() else { return };
    if get(spec, "scope").is_null() {
        spec.insert("scope".into(), "Namespaced".into());
    }
    if *get(spec, "preserveUnknownFields") == false {
        take(spec, "preserveUnknownFields");
    }
    move_into_versions(spec);
    if let Some(conversion) = spec.get_mut("conversion").and_then(Value::as_object_mut) {
        let reviews =
            take(conversion, "conversionReviewVersions").unwrap_or_else(|| json!(["v1beta1"]));
        if let Some(client) = take(conversion, "webhookClientConfig") {
            conversion.insert(
                "webhook".into(),
                json!({"clientConfig": client, "conversionReviewVersions": reviews}),
            );
        }
    }
}

fn move_into_versions(spec: &mut Node) {
    let only = take(spec, "version");
    let mut versions = take(spec, "versions")
        .map(|mut it| it.as_array_mut().map(std::mem::take).unwrap_or_default())
        .unwrap_or_default();
    if versions.is_empty() {
        versions.push(json!({"name": only, "served": true, "storage": true}));
    }
    for (old, new) in SHARED {
        let Some(value) = take(spec, old).filter(|value| !value.is_null()) else { continue };
        versions
            .iter_mut()
            .filter(|version| version[new].is_null())
            .for_each(|version| version[new] = value.clone());
    }
    for version in &mut versions {
        add_schema(version);
        let columns = version.get_mut("additionalPrinterColumns").and_then(Value::as_array_mut);
        for column in columns.into_iter().flatten().filter_map(Value::as_object_mut) {
            take(column, "JSONPath").and_then(|path| column.insert("jsonPath".into(), path));
        }
    }
    spec.insert("versions".into(), versions.into());
}

/// Returns whether the version lacked one.
fn add_schema(version: &mut Value) -> bool {
    let lacks = !version["schema"]["openAPIV3Schema"].is_object();
    if lacks {
        version["schema"] = json!({"openAPIV3Schema": {"type": "object", PRESERVE: true}});
    }
    lacks
}

/// For a CRD that says v1: one whose apiVersion alone was changed still has its old layout.
pub fn require_schemas(spec: &mut Value, faults: &mut Faults) {
    let old = ["version", "validation", "subresources", "additionalPrinterColumns"]
        .into_iter()
        .find(|key| !spec[key].is_null());
    if let Some((key, spec)) = old.zip(spec.as_object_mut()) {
        let kind = Kind::refused(Code::NotStructural, "move it into spec.versions");
        faults.add(&kind, &format!("spec.{key}"), "belongs to v1beta1, and the CRD says v1");
        move_into_versions(spec);
    }
    for index in 0..items(&spec["versions"]).len() {
        if add_schema(&mut spec["versions"][index]) {
            let kind = Kind::refused(Code::NotStructural, "add one that keeps every field");
            faults.add(&kind, &format!("spec.versions[{index}]"), "has no schema");
        }
    }
}
