//! Visits each node of a schema, with what its place means for the rules and defaults in it.

use serde_json::Value;

use super::{Code, Report, keywords, rules, values};
use crate::domain::manifest::text;

/// The fields that every resource has, and that the API server fills in.
const IDENTITY: [(&str, &str); 3] =
    [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")];

#[derive(Clone)]
pub(super) struct Place {
    pub path: String,
    /// It is the root, or an embedded resource.
    pub is_resource: bool,
    /// How many values of it an object can have. None where that has no bound.
    pub count: Option<u64>,
    /// An update can tell which old value belongs to a new one.
    pub has_old_self: bool,
    is_root: bool,
    takes_defaults: bool,
}

pub(super) fn check(root: &Value, path: &str, report: &mut Report<'_>) {
    let place = Place {
        path: path.into(),
        is_resource: true,
        count: Some(1),
        has_old_self: true,
        is_root: true,
        takes_defaults: true,
    };
    report.unless(root["nullable"] != true, path, "may not be nullable at the root");
    let cost = visit(root, &place, report);
    rules::check_total(cost, path, report);
}

/// Returns the estimated cost of the rules in it.
fn visit(node: &Value, place: &Place, report: &mut Report<'_>) -> u64 {
    report.unless(node.is_object(), &place.path, "must be a schema, such as {type: string}");
    keywords::check(node, &place.path, report);
    if !node["default"].is_null() {
        check_default(node, place, report);
    }
    let mut cost = rules::check(node, place, report);
    for (child, place) in children(node, place, report) {
        cost = cost.saturating_add(visit(child, &place, report));
    }
    cost
}

fn children<'n>(
    node: &'n Value,
    place: &Place,
    report: &mut Report<'_>,
) -> Vec<(&'n Value, Place)> {
    let below = |step: &str, child: &Value| Place {
        path: format!("{}.{step}", place.path),
        is_resource: child["x-kubernetes-embedded-resource"] == true,
        is_root: false,
        ..*place
    };
    let mut children = Vec::new();
    for (name, field) in node["properties"].as_object().into_iter().flatten() {
        let mut inner = below(&format!("properties.{name}"), field);
        if let Some((_, wanted)) = IDENTITY.iter().find(|it| it.0 == name && place.is_resource) {
            report.unless(
                field["type"] == *wanted,
                &inner.path,
                &format!("must have the type {wanted}"),
            );
            inner.takes_defaults &= !place.is_root;
        }
        children.push((field, inner));
    }
    for (keyword, bound) in [("items", "maxItems"), ("additionalProperties", "maxProperties")] {
        if node[keyword].is_object() {
            let mut inner = below(keyword, &node[keyword]);
            inner.count = place.count.zip(node[bound].as_u64()).map(|(a, b)| a.saturating_mul(b));
            inner.has_old_self &= keyword != "items" || node["x-kubernetes-list-type"] == "map";
            children.push((&node[keyword], inner));
        }
    }
    children
}

fn check_default(node: &Value, place: &Place, report: &mut Report<'_>) {
    let path = format!("{}.default", place.path);
    if !place.takes_defaults {
        return report.refuse(
            Code::InvalidDefault,
            &path,
            "may not be set in apiVersion, kind or metadata",
        );
    }
    if let Err(why) = values::check(&node["default"], node, place.is_resource && !place.is_root) {
        report.refuse(Code::InvalidDefault, &path, &format!("is refused by its own schema: {why}"));
    }
}

/// The schema that a path such as `.spec.size` or `.labels['a.b']` leads to.
pub(super) fn field_at<'s>(schema: &'s Value, path: &str) -> Option<&'s Value> {
    let (name, rest) = match path.strip_prefix("['") {
        Some(quoted) => quoted.split_once("']")?,
        None => {
            let plain = path.strip_prefix('.')?;
            plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()))
        }
    };
    let found = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
    let found =
        Some(found).filter(|found| found.is_object() && text(&schema["type"]) != "array")?;
    if rest.is_empty() { Some(found) } else { field_at(found, rest) }
}
