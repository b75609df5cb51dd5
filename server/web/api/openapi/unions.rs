//! Spells out the schemas that depend on a `kind`, in the form that generators of clients read.
//!
//! A struct with a flattened enum is described as "all of: a union, and more fields". Generators
//! need "one of: each kind with those fields". So `Draft` becomes a choice of `Draft_namespace`,
//! `Draft_quota` and so on, which share `Draft_fields`.

use serde_json::{Map, Value, json};

use crate::domain::manifest::items;

const COMPONENTS: &str = "#/components/schemas/";

type Schemas = Map<String, Value>;

/// The schemas that a value of one kind meets. None of them is a union.
#[derive(Clone, Default)]
struct Variant(Vec<Value>);

impl Variant {
    fn kind(&self) -> Option<&str> {
        self.0.iter().find_map(|part| match items(&part["properties"]["kind"]["enum"]) {
            [only] => only.as_str(),
            _ => None,
        })
    }

    fn and(&self, other: &Self) -> Self {
        Self([self.0.as_slice(), &other.0].concat())
    }
}

pub fn spell_out(schemas: &mut Schemas) {
    let derived = schemas.clone();
    for schema in schemas.values_mut() {
        refer_to_unions(schema, &derived);
    }
    let derived = schemas.clone();
    for (name, schema) in derived.iter().filter(|(_, schema)| is_union(schema, &derived)) {
        let mut variants = variants_of(name, schema, &derived, schemas);
        if variants.iter().all(|variant| variant.kind().is_none()) {
            continue;
        }
        // One without a kind fits every value, so it is tried last.
        variants.sort_by_key(|variant| variant.kind().is_none());
        let overlap = variants.iter().any(|variant| variant.kind().is_none());
        let mut choices = Vec::new();
        for variant in variants {
            let own_name = format!("{name}_{}", variant.kind().unwrap_or("plain"));
            choices.push(reference(&own_name));
            let own_schema = match variant.0.as_slice() {
                [only] => only.clone(),
                parts => json!({"allOf": parts}),
            };
            schemas.insert(own_name, own_schema);
        }
        let keyword = if overlap { "anyOf" } else { "oneOf" };
        let mut union = json!({keyword: choices});
        if let Some(description) = schema.get("description") {
            union["description"] = description.clone();
        }
        schemas.insert(name.clone(), union);
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("{COMPONENTS}{name}")})
}

fn referred_to(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix(COMPONENTS)
}

fn is_union(schema: &Value, derived: &Schemas) -> bool {
    let schema = referred_to(schema).map_or(schema, |name| &derived[name]);
    schema["oneOf"].is_array() || items(&schema["allOf"]).iter().any(|it| is_union(it, derived))
}

/// A page of a list holds a copy of its item's schema. This puts a reference in a union's place.
fn refer_to_unions(schema: &mut Value, derived: &Schemas) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some(item) = keywords.get_mut("items")
        && is_union(item, derived)
        && let Some((name, _)) = derived.iter().find(|(_, named)| *named == item)
    {
        *item = reference(name);
    }
    for inner in keywords.values_mut() {
        refer_to_unions(inner, derived);
    }
}

/// `schema` is the one called `name`, or a part of it. The fields that every kind has go to `shared`.
fn variants_of(
    name: &str,
    schema: &Value,
    derived: &Schemas,
    shared: &mut Schemas,
) -> Vec<Variant> {
    if schema["type"] == "null" {
        return vec![Variant::default()];
    }
    if !is_union(schema, derived) {
        let parts = schema["allOf"].as_array().cloned();
        return vec![Variant(parts.unwrap_or_else(|| vec![schema.clone()]))];
    }
    if let Some(name) = referred_to(schema) {
        return variants_of(name, &derived[name], derived, shared);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().flat_map(|it| variants_of(name, it, derived, shared)).collect();
    }
    let mut variants = vec![Variant::default()];
    for part in items(&schema["allOf"]) {
        let additions = if part["properties"].is_object() {
            let fields = format!("{name}_fields");
            shared.insert(fields.clone(), part.clone());
            vec![Variant(vec![reference(&fields)])]
        } else {
            variants_of(name, part, derived, shared)
        };
        let extended = variants.iter().flat_map(|it| additions.iter().map(|more| it.and(more)));
        variants = extended.collect();
    }
    variants
}
