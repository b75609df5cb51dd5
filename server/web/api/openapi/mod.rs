//! The OpenAPI document: what the routes say of themselves, completed with what holds for all of
//! them.

mod unions;

use std::sync::LazyLock;

use actix_web::http::Method;
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

use super::{
    Guard, ROOT,
    conditional::{EDITABLE, RESTORE},
    prelude::*,
};
use crate::{
    domain::{Instant, listed, manifest::items},
    web::problem::{self, Problem},
};

#[derive(OpenApi)]
#[openapi(info(title = "Leasehold"), components(schemas(Problem, Instant)))]
struct Base;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut described = Base::openapi();
    super::routes(&mut Routes::Described(&mut described));
    let mut document = json!(described);
    document["servers"] = json!([{"url": ROOT}]);
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}, "password": {"type": "http", "scheme": "basic"}});
    for (route, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            complete(
                &method.to_uppercase().parse().expect("a path item holds only methods"),
                route,
                operation,
            );
        }
    }
    let schemas = document["components"]["schemas"].as_object_mut();
    unions::spell_out(schemas.expect("the document has schemas"));
    for pointer in joined(&document["components"]["schemas"]) {
        let part = document
            .pointer_mut(&pointer)
            .and_then(Value::as_object_mut)
            .expect("every reference resolves");
        part.retain(|keyword, value| keyword != "additionalProperties" || *value != false);
    }
    document
});

/// Points to the schemas that are part of an `allOf`. One that forbade other fields would forbid
/// its neighbours'.
fn joined(schema: &Value) -> Vec<String> {
    let parts = items(&schema["allOf"])
        .iter()
        .filter_map(|part| Some(part["$ref"].as_str()?.strip_prefix('#')?.into()));
    let inner = schema.as_object().into_iter().flat_map(Map::values).chain(items(schema));
    parts.chain(inner.flat_map(joined)).collect()
}

pub fn document() -> &'static Value {
    &DOCUMENT
}

/// The methods of a route, as an Allow header lists them.
pub fn methods(route: &str) -> Option<String> {
    Some(listed(document()["paths"][route].as_object()?.keys().map(|method| method.to_uppercase())))
}

fn complete(method: &Method, route: &str, operation: &mut Value) {
    let names = route.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| {
        let kind = if matches!(name, "id" | "number") { "integer" } else { "string" };
        json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}})
    });
    let in_query = operation["parameters"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|given| given["in"] == "query");
    let key = (method == Method::POST).then(|| {
        json!({
            "name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "minLength": 1, "maxLength": 255},
            "description": "For 24 hours, a retry with the same key gets the first reply and changes nothing.",
        })
    });
    operation["parameters"] = in_path.chain(in_query.cloned()).chain(key).collect();
    operation["tags"] = json!([route.split(['/', '.']).nth(1)]);
    operation["security"] = match super::guard(method, route) {
        Guard::Open => json!([]),
        Guard::Password => json!([{"password": []}]),
        Guard::Token { .. } | Guard::Ingest => json!([{"token": []}]),
    };
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        let status = status.parse::<actix_web::http::StatusCode>().ok();
        response["description"] = json!(status.and_then(|status| status.canonical_reason()));
        describe_text(response);
    }
    if let Some(body) = operation.get_mut("requestBody") {
        describe_text(body);
    }
    let content =
        json!({problem::CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}});
    let retry_after = json!({"description": "In seconds", "schema": {"type": "integer"}});
    operation["responses"]["429"] = json!({
        "description": "The call is past a share, and did nothing. Send it again after Retry-After",
        "headers": {"Retry-After": retry_after},
        "content": content,
    });
    operation["responses"]["default"] =
        json!({"description": "What went wrong", "content": content});
    let is_editable = EDITABLE.contains(&route);
    if is_editable {
        describe_etag(operation);
    }
    if (is_editable && !method.is_safe()) || route == RESTORE {
        describe_if_match(operation, &content);
    }
}

fn describe_etag(operation: &mut Value) {
    if let Some(success) = operation["responses"].get_mut("200") {
        let description = "Covers the fields that can be edited";
        let header = json!({"description": description, "schema": {"type": "string"}});
        success["headers"] = json!({"ETag": header});
    }
}

fn describe_if_match(operation: &mut Value, problem: &Value) {
    let parameters = operation["parameters"].as_array_mut().expect("they were just set");
    parameters.push(json!({
        "name": "If-Match", "in": "header", "schema": {"type": "string"},
        "description": "The ETag that you read. If it has changed since, nothing is saved.",
    }));
    operation["responses"]["412"] =
        json!({"description": "It has changed since that ETag", "content": problem});
}

/// Content that names no schema, such as YAML, is text.
fn describe_text(body: &mut Value) {
    let contents = body.get_mut("content").and_then(Value::as_object_mut);
    for content in contents.into_iter().flat_map(Map::values_mut) {
        if content["schema"].is_null() {
            content["schema"] = json!({"type": "string"});
        }
    }
}

pub fn routes(config: &mut Routes) {
    config.service(get_openapi);
}

/// This document
#[utoipa::path(responses((status = OK, body = Object)))]
#[get("/openapi.json")]
async fn get_openapi() -> Json<&'static Value> {
    Json(document())
}
