//! Makes a schema structural, as v1 requires. A repair may loosen validation, and never drops a
//! stored field.

use serde_json::{Value, json};

use super::{
    Code, Hurts,
    fault::{Faults, Kind, safely},
    walk::{Node, PRESERVE, Place, get, is_set, take},
};
use crate::domain::{
    clipped,
    manifest::{items, text},
    values::severity::Severity,
};

const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
/// The keywords that may appear anywhere, also inside a junctor.
const CHECKS: [&str; 24] = [
    "allOf",
    "anyOf",
    "enum",
    "example",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "externalDocs",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "oneOf",
    "pattern",
    "properties",
    "required",
    "x-kubernetes-validations",
];
const STRUCTURE: [&str; 12] = [
    "additionalProperties",
    "default",
    "description",
    "nullable",
    "title",
    "type",
    PRESERVE,
    INT_OR_STRING,
    EMBEDDED,
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
];

type Report<'a> = dyn FnMut(&str, &'static str) + 'a;

/// `refused` is false for a v1beta1 CRD that keeps unknown fields, which the API server takes with
/// such a schema.
pub fn mend(node: &mut Node, place: &Place, refused: bool, faults: &mut Faults) {
    let report = &mut |what: &str, action: &'static str| {
        let tolerated = Kind {
            code: Code::NotStructural,
            severity: Severity::Low,
            hurts: Hurts::Users,
            versions: "before 1.22",
            effect: "A schema that is not structural is not published for kubectl explain, and v1 \
                     refuses it.",
            repair: safely(action),
        };
        faults.add(
            &if refused { Kind::refused(Code::NotStructural, action) } else { tolerated },
            &place.path,
            what,
        );
    };
    keywords(node, report);
    shape(node, place.is_root, report);
    junctors(node, place.is_root, report);
    if place.is_root {
        root(node, report);
    }
}

fn is_check(key: &str, value: &Value) -> bool {
    CHECKS.contains(&key) || (key == "uniqueItems" && *value != true)
}

fn keywords(node: &mut Node, report: &mut Report) {
    let lists_fields = get(node, "properties").as_object().is_some_and(|fields| !fields.is_empty());
    let mut opened = false;
    node.retain(|key, value| {
        let what = match key.as_str() {
            PRESERVE if *value == false => {
                format!("has {PRESERVE}: false, which must be true or absent")
            }
            "additionalProperties" if lists_fields && *value != true && !value.is_null() => {
                opened |= value.is_object();
                "has both properties and additionalProperties".into()
            }
            "type" if !value.is_null() && !TYPES.contains(&text(value)) => {
                "has a type that CRDs lack".into()
            }
            "items" if value.is_array() => "has a list of schemas as its items".into(),
            known if STRUCTURE.contains(&known) || is_check(known, value) => return true,
            other => {
                opened |= matches!(other, "$ref" | "patternProperties");
                format!("has {}, which CRDs do not support", clipped(other, 100))
            }
        };
        report(&what, "remove that keyword");
        false
    });
    if opened && matches!(text(get(node, "type")), "object" | "") {
        node.insert(PRESERVE.into(), true.into());
    }
    for field in node
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Node::values_mut)
    {
        if field.is_null() {
            *field = json!({});
        }
    }
}

fn int_or_string() -> Value {
    json!([{"type": "integer"}, {"type": "string"}])
}

fn shape(node: &mut Node, is_root: bool, report: &mut Report) {
    let must_be_object = is_root || is_set(node, EMBEDDED);
    let untyped =
        get(node, "type").is_null() && !is_set(node, PRESERVE) && !is_set(node, INT_OR_STRING);
    let mistyped = get(node, "type") != "object"
        && (is_set(node, EMBEDDED) || (is_root && get(node, "type").is_string()));
    if untyped || mistyped {
        let (key, value, action) = if must_be_object
            || node.contains_key("properties")
            || node.contains_key("additionalProperties")
        {
            ("type", json!("object"), "give it the type object")
        } else if node.contains_key("items") {
            ("type", json!("array"), "give it the type array")
        } else if *get(node, "anyOf") == int_or_string() {
            (INT_OR_STRING, json!(true), "mark it as an integer or a string")
        } else {
            (PRESERVE, json!(true), "let it hold any value")
        };
        node.insert(key.into(), value);
        report(if untyped { "has no type" } else { "must have the type object" }, action);
    }
    if get(node, "type") == "array" && !get(node, "items").is_object() {
        node.insert("items".into(), json!({PRESERVE: true}));
        report("is an array without items", "let its items be any value");
    }
    if is_set(node, INT_OR_STRING) && take(node, PRESERVE).is_some() {
        report(&format!("has both {INT_OR_STRING} and {PRESERVE}"), "remove the second");
    }
    let no_fields =
        get(node, "properties").as_object().is_none_or(Node::is_empty) && !is_set(node, PRESERVE);
    if must_be_object && take(node, "additionalProperties").is_some() {
        node.insert(PRESERVE.into(), true.into());
        report("is a whole object and has additionalProperties", "keep unknown fields instead");
    } else if is_set(node, EMBEDDED) && no_fields {
        node.insert(PRESERVE.into(), true.into());
        report("is an embedded resource without properties", "keep unknown fields");
    }
}

/// The whole junctor goes: without their types, the branches of a `oneOf` could all match and so
/// refuse everything.
fn junctors(node: &mut Node, is_root: bool, report: &mut Report) {
    for junctor in JUNCTORS {
        let Some(value) = node.get(junctor) else { continue };
        let branches = if junctor == "not" { std::slice::from_ref(value) } else { items(value) };
        let first_is_exempt =
            junctor == "allOf" && branches.first().is_some_and(|it| it["anyOf"] == int_or_string());
        if junctor == "anyOf" && *value == int_or_string() {
            continue;
        }
        // The API server looks for fields that only a junctor names at the root alone.
        let unlisted = branches.iter().any(|branch| names_other_fields(branch, node));
        if branches.iter().skip(first_is_exempt.into()).any(has_structure) || (is_root && unlisted)
        {
            take(node, junctor);
            if unlisted && get(node, "type") == "object" {
                node.insert(PRESERVE.into(), true.into());
            }
            report(
                &format!("has types, descriptions, defaults or fields of its own inside {junctor}"),
                "remove that check",
            );
        }
    }
}

fn has_structure(branch: &Value) -> bool {
    branch.as_object().into_iter().flatten().any(|(key, value)| match key.as_str() {
        "properties" => value
            .as_object()
            .into_iter()
            .flatten()
            .any(|(name, it)| name == "metadata" || has_structure(it)),
        "items" | "not" => has_structure(value),
        "allOf" | "anyOf" | "oneOf" => items(value).iter().any(has_structure),
        "nullable" => *value == true,
        _ => !is_check(key, value),
    })
}

fn names_other_fields(branch: &Value, node: &Node) -> bool {
    branch["properties"].as_object().into_iter().flatten().any(|(name, inner)| {
        get(node, "properties")[name]
            .as_object()
            .is_none_or(|listed| names_other_fields(inner, listed))
    })
}

fn root(node: &mut Node, report: &mut Report) {
    let Some(metadata) =
        node.get_mut("properties").and_then(|it| it.get_mut("metadata")?.as_object_mut())
    else {
        return;
    };
    let before = metadata.clone();
    metadata.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "default"));
    metadata.insert("type".into(), "object".into());
    if let Some(fields) = metadata.get_mut("properties").and_then(Value::as_object_mut) {
        fields.retain(|name, _| name == "name" || name == "generateName");
    }
    if *metadata != before {
        report(
            "says more about metadata than its name and generateName",
            "leave metadata to the API server",
        );
    }
}
