//! A CRD's versions, with their columns, subresources and selectable fields.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Form::*, Report, schema::field_at};
use crate::domain::{
    cel::NamedFormat,
    manifest::{items, text},
};

const MOST_SELECTABLE: usize = 8;
const LONGEST_WARNING: usize = 256;
const COLUMN_TYPES: [&str; 5] = ["integer", "number", "string", "boolean", "date"];
const COLUMN_FORMATS: [&str; 9] =
    ["", "int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
/// What a schema's root may not have where the status is a subresource.
const NOT_BESIDE_STATUS: [&str; 10] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "enum",
    "maxProperties",
    "minProperties",
    "not",
    "oneOf",
    "x-kubernetes-map-type",
];

pub(super) fn check(spec: &Value, report: &mut Report<'_>) {
    let versions = items(&spec["versions"]);
    let stored = versions.iter().filter(|version| version["storage"] == true).count();
    report.unless(stored == 1, "spec.versions", "must have exactly one version with storage: true");
    let names: BTreeSet<_> = versions.iter().map(|version| text(&version["name"])).collect();
    report.unless(names.len() == versions.len(), "spec.versions", "names one version twice");
    for (index, version) in versions.iter().enumerate() {
        check_one(version, &format!("spec.versions[{index}]"), report);
    }
}

fn check_one(version: &Value, path: &str, report: &mut Report<'_>) {
    let fields = [
        ("name", Text),
        ("served", Flag),
        ("storage", Flag),
        ("deprecated", Flag),
        ("deprecationWarning", Text),
        ("schema", Map),
        ("subresources", Map),
        ("additionalPrinterColumns", List),
        ("selectableFields", List),
    ];
    report.only(version, path, &fields);
    report.only(&version["schema"], &format!("{path}.schema"), &[("openAPIV3Schema", Map)]);
    let is_label = NamedFormat::Dns1035Label.allows(text(&version["name"]));
    let what = "must be small letters, digits and dashes, such as v1beta1";
    report.unless(is_label, &format!("{path}.name"), what);
    if let Some(warning) = version["deprecationWarning"].as_str() {
        let is_valid = version["deprecated"] == true
            && (1..=LONGEST_WARNING).contains(&warning.len())
            && !warning.contains(char::is_control);
        let what = format!("needs deprecated: true, and one line of up to {LONGEST_WARNING} bytes");
        report.unless(is_valid, &format!("{path}.deprecationWarning"), &what);
    }
    for (index, column) in items(&version["additionalPrinterColumns"]).iter().enumerate() {
        check_column(column, &format!("{path}.additionalPrinterColumns[{index}]"), report);
    }
    subresources(version, path, report);
    selectable_fields(version, &format!("{path}.selectableFields"), report);
}

fn check_column(column: &Value, path: &str, report: &mut Report<'_>) {
    let fields = [
        ("name", Text),
        ("type", Text),
        ("format", Text),
        ("description", Text),
        ("priority", Whole),
        ("jsonPath", Text),
    ];
    report.only(column, path, &fields);
    let is_complete = !text(&column["name"]).is_empty() && column["type"].is_string();
    report.unless(is_complete, path, "needs a name and a type");
    report.one_of(&column["type"], &format!("{path}.type"), &COLUMN_TYPES);
    report.one_of(&column["format"], &format!("{path}.format"), &COLUMN_FORMATS);
    let starts_with_dot = text(&column["jsonPath"]).starts_with('.');
    report.unless(
        starts_with_dot,
        &format!("{path}.jsonPath"),
        "must be a path that starts with a dot",
    );
}

fn subresources(version: &Value, path: &str, report: &mut Report<'_>) {
    let subresources = &version["subresources"];
    report.only(subresources, &format!("{path}.subresources"), &[("status", Map), ("scale", Map)]);
    if subresources["status"].is_object() {
        let root = &version["schema"]["openAPIV3Schema"];
        for keyword in NOT_BESIDE_STATUS {
            let at = format!("{path}.schema.openAPIV3Schema.{keyword}");
            report.unless(
                root[keyword].is_null(),
                &at,
                "may not be at the root of a CRD with a status subresource",
            );
        }
    }
    let scale = &subresources["scale"];
    let path = format!("{path}.subresources.scale");
    let places: [(&str, &[&str]); 3] = [
        ("specReplicasPath", &[".spec."]),
        ("statusReplicasPath", &[".status."]),
        ("labelSelectorPath", &[".spec.", ".status."]),
    ];
    report.only(scale, &path, &places.map(|(field, _)| (field, Text)));
    for (field, starts) in places.into_iter().filter(|_| scale.is_object()) {
        let given = text(&scale[field]);
        let is_left_out = field == "labelSelectorPath" && given.is_empty();
        let is_valid = is_left_out || starts.iter().any(|start| given.starts_with(start));
        report.unless(
            is_valid,
            &format!("{path}.{field}"),
            &format!("must start with {}", starts.join(" or ")),
        );
    }
}

fn selectable_fields(version: &Value, path: &str, report: &mut Report<'_>) {
    let fields = items(&version["selectableFields"]);
    let paths: BTreeSet<_> = fields.iter().map(|field| text(&field["jsonPath"])).collect();
    let are_few = paths.len() == fields.len() && paths.len() <= MOST_SELECTABLE;
    report.unless(are_few, path, &format!("must have at most {MOST_SELECTABLE} fields, each once"));
    for (index, field) in fields.iter().enumerate() {
        report.only(field, &format!("{path}[{index}]"), &[("jsonPath", Text)]);
        let named = text(&field["jsonPath"]);
        let found = field_at(&version["schema"]["openAPIV3Schema"], named);
        let is_scalar =
            found.is_some_and(|it| matches!(text(&it["type"]), "string" | "boolean" | "integer"));
        let is_valid = is_scalar && !named.contains('[') && !named.starts_with(".metadata.");
        let what =
            "must name a string, boolean or integer of the schema, outside metadata and lists";
        report.unless(is_valid, &format!("{path}[{index}].jsonPath"), what);
    }
}
