//! The JSON Schema of the files that `apply` takes, made from the types that read them.

use std::sync::LazyLock;

use serde_json::{Value, json};
use strum::VariantArray;
use utoipa::OpenApi;

use crate::domain::{
    admission::GuardrailSpec,
    clusters::ClusterSettings,
    requests::WorkflowSpec,
    tenancy::{
        declared::{self, API_VERSION, Kind},
        profile::ProfileSpec,
        tenant::NewTenant,
    },
};

#[derive(OpenApi)]
#[openapi(components(schemas(
    GuardrailSpec,
    ProfileSpec,
    NewTenant,
    WorkflowSpec,
    ClusterSettings,
    declared::Namespace,
    declared::Channel,
    declared::Operator,
    declared::Access,
    declared::OperatorGrant,
    declared::Connection
)))]
struct Specs;

pub fn document() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(build);
    &DOCUMENT
}

fn spec_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Guardrail => "GuardrailSpec",
        Kind::Profile => "ProfileSpec",
        Kind::Tenant => "NewTenant",
        Kind::Workflow => "WorkflowSpec",
        Kind::Cluster => "ClusterSettings",
        Kind::Namespace => "DeclaredNamespace",
        Kind::Channel => "DeclaredChannel",
        Kind::Operator => "DeclaredOperator",
        Kind::Access => "DeclaredAccess",
        Kind::OperatorGrant => "DeclaredOperatorGrant",
        Kind::Connection => "DeclaredConnection",
    }
}

fn build() -> Value {
    let text = json!(Specs::openapi())["components"]["schemas"].to_string();
    let text = text.replace("#/components/schemas/", "#/definitions/");
    let mut definitions: Value = serde_json::from_str(&text).expect("it was JSON");
    let mut by_kind = Vec::new();
    for &kind in Kind::VARIANTS {
        let name = spec_of(kind);
        // It stands under `metadata`.
        if let Some(fields) = definitions[name]["properties"].as_object_mut() {
            fields.remove("name");
        }
        make_optional(&mut definitions[name], "name");
        by_kind.push(json!({
            "if": {"properties": {"kind": {"const": kind}}},
            "then": {"properties": {"spec": {"$ref": format!("#/definitions/{name}")}}},
        }));
    }
    allow_short_forms(&mut definitions);
    let metadata = json!({
        "type": "object", "required": ["name"], "additionalProperties": false,
        "properties": {"name": {"type": "string"}},
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An object that leasehold apply takes",
        "type": "object",
        "required": ["apiVersion", "kind", "metadata", "spec"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": {"const": API_VERSION},
            "kind": {"enum": Kind::VARIANTS},
            "metadata": metadata,
            "spec": {"type": "object"},
        },
        "allOf": by_kind,
        "definitions": definitions,
    })
}

fn make_optional(schema: &mut Value, field: &str) {
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| name != field);
    }
}

/// What a file may say besides the form in which Leasehold itself writes it.
fn allow_short_forms(definitions: &mut Value) {
    let or = |schema: &mut Value, other: &str| {
        *schema = json!({"anyOf": [schema.take(), {"type": other}]})
    };
    or(&mut definitions["Subject"], "string");
    or(&mut definitions["Quantity"], "number");
    or(&mut definitions["ProfileSpec"]["properties"]["objects"], "string");
    // An editor that checks no formats cannot tell a day from a time.
    definitions["Instant"] = json!({"anyOf": definitions["Instant"]["oneOf"]});
    let namespace = &mut definitions[spec_of(Kind::Namespace)];
    make_optional(namespace, "cluster");
    let one_cluster = namespace["properties"]["cluster"].clone();
    namespace["properties"]["clusters"] =
        json!({"type": "array", "minItems": 1, "items": one_cluster});
    namespace["properties"]["cluster_selector"] =
        json!({"type": "object", "minProperties": 1, "additionalProperties": {"type": "string"}});
    namespace["oneOf"] =
        ["cluster", "clusters", "cluster_selector"].map(|it| json!({"required": [it]})).into();
}
