//! The keywords of one node of a schema.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Code,
    Form::{self, *},
    Report,
};
use crate::domain::{
    cel::pattern,
    manifest::{items, text},
};

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const FORMS: [(&str, Form); 31] = [
    ("allOf", List),
    ("anyOf", List),
    ("description", Text),
    ("enum", List),
    ("exclusiveMaximum", Flag),
    ("exclusiveMinimum", Flag),
    ("externalDocs", Map),
    ("format", Text),
    ("maxItems", Whole),
    ("maxLength", Whole),
    ("maxProperties", Whole),
    ("maximum", Number),
    ("minItems", Whole),
    ("minLength", Whole),
    ("minProperties", Whole),
    ("minimum", Number),
    ("multipleOf", Number),
    ("not", Map),
    ("nullable", Flag),
    ("oneOf", List),
    ("pattern", Text),
    ("properties", Map),
    ("required", Texts),
    ("title", Text),
    ("uniqueItems", Flag),
    ("x-kubernetes-embedded-resource", Flag),
    ("x-kubernetes-int-or-string", Flag),
    ("x-kubernetes-preserve-unknown-fields", Flag),
    ("x-kubernetes-validations", List),
    (LIST_KEYS, Texts),
    (LIST_TYPE, Text),
];

pub(super) fn check(node: &Value, path: &str, report: &mut Report<'_>) {
    checks(node, path, report);
    let others = &node["additionalProperties"];
    let what = "must be a schema, true or false";
    report.unless(
        Map.fits(others) || Flag.fits(others),
        &format!("{path}.additionalProperties"),
        what,
    );
    report.one_of(&node[MAP_TYPE], &format!("{path}.{MAP_TYPE}"), &["atomic", "granular"]);
    report.one_of(&node[LIST_TYPE], &format!("{path}.{LIST_TYPE}"), &["atomic", "set", "map"]);
    for (keyword, wanted) in [(MAP_TYPE, "object"), (LIST_TYPE, "array")] {
        let suits = node[keyword].is_null() || node["type"] == wanted;
        report.unless(suits, path, &format!("has {keyword}, and so must have the type {wanted}"));
    }
    let has_keys = !items(&node[LIST_KEYS]).is_empty();
    let is_keyed = node[LIST_TYPE] == "map";
    report.unless(
        has_keys == is_keyed,
        path,
        &format!("needs both {LIST_TYPE}: map and {LIST_KEYS}, or neither"),
    );
    if is_keyed {
        list_keys(node, path, report);
    }
    if (is_keyed || node[LIST_TYPE] == "set") && report.version.minor >= 18 {
        let what = "may not be nullable in a set or a list with keys";
        report.unless(node["items"]["nullable"] != true, &format!("{path}.items"), what);
    }
}

/// What may also stand in a branch of `allOf`, `anyOf`, `oneOf` or `not`.
fn checks(node: &Value, path: &str, report: &mut Report<'_>) {
    report.forms(node, path, &FORMS);
    if !node["pattern"].as_str().is_none_or(pattern::is_valid) {
        let what = "is not a regular expression in Go's RE2 syntax, which has no lookaround and no \
                    backreferences";
        report.refuse(Code::PatternNotRe2, &format!("{path}.pattern"), what);
    }
    for junctor in ["allOf", "anyOf", "oneOf"] {
        for (index, inner) in items(&node[junctor]).iter().enumerate() {
            branch(inner, &format!("{path}.{junctor}[{index}]"), report);
        }
    }
    if node["not"].is_object() {
        branch(&node["not"], &format!("{path}.not"), report);
    }
}

fn branch(node: &Value, path: &str, report: &mut Report<'_>) {
    checks(node, path, report);
    let has_rules = !items(&node["x-kubernetes-validations"]).is_empty();
    report.unless(
        !has_rules,
        path,
        "may have no x-kubernetes-validations inside allOf, anyOf, oneOf or not",
    );
    for (name, field) in node["properties"].as_object().into_iter().flatten() {
        branch(field, &format!("{path}.properties.{name}"), report);
    }
    if node["items"].is_object() {
        branch(&node["items"], &format!("{path}.items"), report);
    }
}

fn list_keys(list: &Value, path: &str, report: &mut Report<'_>) {
    let item = &list["items"];
    report.unless(
        item["type"] == "object",
        &format!("{path}.items"),
        "must be an object in a list with keys",
    );
    let mut seen = BTreeSet::new();
    for key in items(&list[LIST_KEYS]).iter().map(text) {
        let field = &item["properties"][key];
        let is_scalar = field.is_object() && !matches!(text(&field["type"]), "array" | "object");
        let may_be_null = field["nullable"] == true && report.version.minor >= 18;
        let what = format!(
            "must name {key} once, and that must be a scalar of the items that is not nullable"
        );
        report.unless(
            seen.insert(key) && is_scalar && !may_be_null,
            &format!("{path}.{LIST_KEYS}"),
            &what,
        );
    }
}
