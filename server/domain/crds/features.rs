//! What a CRD asks for that a version does not have.

use serde_json::Value;

use super::{
    Code, Hurts, Version,
    fault::{Faults, Kind, safely},
    walk::{Node, Place, get, take},
};
use crate::domain::{
    manifest::{items, text},
    values::severity::Severity::{self, Low, Medium},
};

const RULES: &str = "x-kubernetes-validations";

/// A field, the first minor version in which it works by default, the versions before that in
/// words, and its weight.
type Feature = (&'static str, u32, &'static str, Severity);

const IN_SCHEMAS: [Feature; 2] =
    [(RULES, 25, "before 1.25", Medium), ("x-kubernetes-map-type", 17, "1.16", Low)];
const IN_RULES: [Feature; 4] = [
    ("messageExpression", 27, "before 1.27", Low),
    ("reason", 28, "before 1.28", Low),
    ("fieldPath", 28, "before 1.28", Low),
    ("optionalOldSelf", 30, "before 1.30", Medium),
];
const IN_VERSIONS: [Feature; 3] = [
    ("deprecated", 19, "before 1.19", Low),
    ("deprecationWarning", 19, "before 1.19", Low),
    ("selectableFields", 31, "before 1.31", Medium),
];

fn remove(
    features: &[Feature],
    node: &mut Node,
    path: &str,
    version: Version,
    faults: &mut Faults,
) {
    for &(field, _, versions, severity) in
        features.iter().filter(|feature| version.minor < feature.1)
    {
        if take(node, field).is_some() {
            let effect =
                "This version ignores that, and kubectl may refuse the CRD for the unknown field.";
            let kind = Kind {
                code: Code::FeatureIgnored,
                severity,
                hurts: Hurts::Users,
                versions,
                effect,
                repair: safely("remove it"),
            };
            faults.add(&kind, path, &format!("has {field}"));
        }
    }
}

/// `unpruned` says that the CRD stays at v1beta1 and keeps unknown fields.
pub fn mend_node(
    node: &mut Node,
    place: &Place,
    version: Version,
    unpruned: bool,
    faults: &mut Faults,
) {
    remove(&IN_SCHEMAS, node, &place.path, version, faults);
    for (index, rule) in
        node.get_mut(RULES).and_then(Value::as_array_mut).into_iter().flatten().enumerate()
    {
        let Some(rule) = rule.as_object_mut() else { continue };
        remove(&IN_RULES, rule, &format!("{}.{RULES}[{index}]", place.path), version, faults);
    }
    if unpruned && node.contains_key("default") {
        let effect = "The API server refuses the CRD. Set spec.preserveUnknownFields to false, or \
                      remove the default.";
        let kind = Kind { effect, repair: None, versions: "before 1.22", ..Kind::PRESERVE_IN_SPEC };
        faults.add(&kind, &place.path, "has a default, in a v1beta1 CRD that keeps unknown fields");
    }
    if is_set_of_granular_items(node) {
        node.insert("x-kubernetes-list-type".into(), "atomic".into());
        let kind = Kind::refused(Code::SetNotAtomic, "make it an atomic list");
        faults.add(&kind, &place.path, "is a set of objects or lists that are not atomic");
    }
    if version.minor >= 18 && has_optional_key(node) {
        take(node, "x-kubernetes-list-map-keys");
        node.insert("x-kubernetes-list-type".into(), "atomic".into());
        let kind = Kind {
            versions: "1.18 and later",
            ..Kind::refused(Code::ListKeyOptional, "make it an atomic list")
        };
        faults.add(
            &kind,
            &place.path,
            "is a list with a key that is neither required nor has a default",
        );
    }
}

fn is_set_of_granular_items(list: &Node) -> bool {
    let item = get(list, "items");
    let is_granular = match text(&item["type"]) {
        "object" => item["x-kubernetes-map-type"] != "atomic",
        "array" => !matches!(text(&item["x-kubernetes-list-type"]), "" | "atomic"),
        _ => false,
    };
    get(list, "x-kubernetes-list-type") == "set" && is_granular
}

fn has_optional_key(list: &Node) -> bool {
    let item = get(list, "items");
    let optional = |key: &Value| {
        !items(&item["required"]).contains(key)
            && item["properties"][text(key)]["default"].is_null()
    };
    get(list, "x-kubernetes-list-type") == "map"
        && items(get(list, "x-kubernetes-list-map-keys")).iter().any(optional)
}

pub fn mend_versions(spec: &mut Value, version: Version, faults: &mut Faults) {
    for (index, served) in
        spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
    {
        let Some(served) = served.as_object_mut() else { continue };
        remove(&IN_VERSIONS, served, &format!("spec.versions[{index}]"), version, faults);
    }
}
