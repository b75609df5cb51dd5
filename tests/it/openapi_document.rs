//! The OpenAPI document: served to anyone, whole, and changed only on purpose.

use leasehold::{domain::manifest::items, web::api::document};
use serde_json::{Value, json};

use crate::support::{
    TestApp,
    api::{Reply, http},
};

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(map) => {
            value["$ref"].as_str().into_iter().chain(map.values().flat_map(references)).collect()
        }
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn it_is_served_without_a_token() {
    let app = TestApp::start().await;
    let served = Reply::to(http().build().unwrap().get(format!("{}/api/v1/openapi.json", app.url)))
        .await
        .ok();
    assert_eq!(&served, document());
}

#[test]
fn every_reference_resolves() {
    let mut found = references(document());
    assert!(found.contains(&"#/components/schemas/Problem"));
    found.retain(|reference| document().pointer(reference.trim_start_matches('#')).is_none());
    assert_eq!(found, Vec::<&str>::new());
}

/// Whether it forbids fields that it does not name. `joined` says that it is one of several which a
/// value must meet.
fn forbids_a_neighbour(schema: &Value, joined: bool) -> bool {
    let within = |keyword, joined| {
        items(&schema[keyword]).iter().any(|part| forbids_a_neighbour(part, joined))
    };
    match schema["$ref"].as_str() {
        Some(reference) => {
            joined && forbids_a_neighbour(document().pointer(&reference[1..]).unwrap(), true)
        }
        None => {
            joined && schema["additionalProperties"] == false
                || within("allOf", true)
                || within("oneOf", joined)
        }
    }
}

#[test]
fn no_part_of_a_schema_forbids_the_fields_of_another() {
    assert!(forbids_a_neighbour(
        &json!({"allOf": [{"$ref": "#/components/schemas/Decision"}]}),
        false
    ));
    for (name, schema) in document()["components"]["schemas"].as_object().unwrap() {
        assert!(!forbids_a_neighbour(schema, false), "{name}");
    }
}

#[test]
fn a_lists_filters_are_described() {
    for (route, filter) in
        [("/requests", "state"), ("/denials", "kind"), ("/access.csv", "at"), ("/audit", "actor")]
    {
        let parameters = document()["paths"][route]["get"]["parameters"].as_array().unwrap();
        assert!(
            parameters.iter().any(|parameter| parameter["name"] == filter),
            "{route} lacks {filter}"
        );
    }
}

/// A line for each operation and schema keeps the snapshot short, and a change to it easy to place.
#[test]
fn it_matches_its_snapshot() {
    let mut sorted = document().clone();
    sorted.sort_all_objects();
    let entries = |value: &Value| value.as_object().unwrap().clone().into_iter();
    let operations = entries(&sorted["paths"]).flat_map(|(route, item)| {
        entries(&item).map(move |(method, operation)| {
            format!("{} {route} {operation}\n", method.to_uppercase())
        })
    });
    let schemas = entries(&sorted["components"]["schemas"])
        .map(|(name, schema)| format!("{name} {schema}\n"));
    insta::assert_snapshot!("openapi", operations.chain(schemas).collect::<String>());
}
