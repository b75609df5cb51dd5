//! What an OpenAPI schema declares to CEL: a type, and how large a value of it can be.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{Type, types::Object};

/// The most that a request to the API server may hold, which bounds what a schema does not.
const LARGEST_REQUEST: u64 = 3 << 20;
const RESERVED: &str = "true false null in as break const continue else for function if import let \
                        loop package namespace return var void while";

#[derive(Debug)]
pub struct Declared {
    pub of: Type,
    /// Of its items, entries or bytes.
    pub(super) most: u64,
    /// The fewest bytes that it takes in JSON.
    shortest: u64,
    /// By their names in CEL.
    pub(super) fields: BTreeMap<String, Arc<Declared>>,
    /// A list's item or a map's value.
    pub(super) element: Option<Arc<Declared>>,
}

impl Declared {
    /// None where the schema gives no type, and so CEL cannot see the value.
    pub fn of(schema: &Value, is_resource: bool) -> Option<Self> {
        let bound = |keyword: &str| schema[keyword].as_i64().map(|most| most.max(0) as u64);
        let inner = |schema: &Value| Self::of(schema, is_embedded(schema)).map(Arc::new);
        if schema["x-kubernetes-int-or-string"] == true {
            let most = bound("maxLength").map_or(LARGEST_REQUEST - 2, |it| it.saturating_mul(4));
            return Some(Self::scalar(Type::Dyn, most, 1));
        }
        Some(match schema["type"].as_str()? {
            "array" => {
                let item = inner(&schema["items"])?;
                let most = bound("maxItems").unwrap_or((LARGEST_REQUEST - 2) / (item.shortest + 1));
                let list = Self::scalar(Type::list(item.of.clone()), most, 2);
                Self { element: Some(item), ..list }
            }
            "object" if schema["additionalProperties"].is_object() => {
                let value = inner(&schema["additionalProperties"])?;
                let fitting = (LARGEST_REQUEST - 2) / (value.shortest + 6);
                let of = Type::map(Type::STRING, value.of.clone());
                let map = Self::scalar(of, bound("maxProperties").unwrap_or(fitting), 2);
                Self { element: Some(value), ..map }
            }
            "object" => Self::object(schema, is_resource),
            "string" => Self::string(schema, bound("maxLength")),
            "boolean" => Self::scalar(Type::BOOL, 0, 4),
            "number" => Self::scalar(Type::DOUBLE, 0, 1),
            "integer" => Self::scalar(Type::INT, 0, 1),
            _ => return None,
        })
    }

    /// How many of it one request could hold.
    pub fn most_in_a_request(&self) -> u64 {
        LARGEST_REQUEST / (self.shortest + 1)
    }

    fn scalar(of: Type, most: u64, shortest: u64) -> Self {
        Self { of, most, shortest, fields: BTreeMap::new(), element: None }
    }

    fn string(schema: &Value, length: Option<u64>) -> Self {
        let choices = schema["enum"].as_array().into_iter().flatten();
        let longest_choice = choices.map(|it| it.as_str().map_or(0, str::len) as u64).max();
        match schema["format"].as_str() {
            Some("byte") => Self::scalar(Type::BYTES, length.unwrap_or(LARGEST_REQUEST - 2), 2),
            Some("duration") => Self::scalar(Type::plain("duration"), 32, 3),
            Some("date") => Self::scalar(Type::plain("timestamp"), 12, 12),
            Some("date-time") => Self::scalar(Type::plain("timestamp"), 32, 21),
            _ => {
                let most = length.map(|characters| characters.saturating_mul(4)).or(longest_choice);
                Self::scalar(Type::STRING, most.unwrap_or(LARGEST_REQUEST - 2), 2)
            }
        }
    }

    fn object(schema: &Value, is_resource: bool) -> Self {
        let mut properties: BTreeMap<&str, &Value> = BTreeMap::new();
        let listed = schema["properties"].as_object().into_iter().flatten();
        properties.extend(listed.map(|(name, property)| (name.as_str(), property)));
        let text = json!({"type": "string"});
        let metadata =
            json!({"type": "object", "properties": {"name": text, "generateName": text}});
        if is_resource && !declares_identity(&schema["properties"]) {
            properties.extend([("apiVersion", &text), ("kind", &text), ("metadata", &metadata)]);
        }
        let (mut fields, mut types) = (BTreeMap::new(), BTreeMap::new());
        let mut shortest = 2;
        for (name, property) in properties {
            let Some(field) = Self::of(property, is_embedded(property)) else { continue };
            let is_required =
                schema["required"].as_array().is_some_and(|it| it.contains(&name.into()));
            if is_required && property["default"].is_null() {
                shortest += name.len() as u64 + field.shortest + 4;
            }
            types.insert(escaped(name), field.of.clone());
            // The check also takes a reserved word as it is, but the estimate knows no size for it.
            if is_reserved(name) {
                types.insert(name.into(), field.of.clone());
            }
            fields.insert(escaped(name), Arc::new(field));
        }
        Self { fields, ..Self::scalar(Type::Object(Object(Arc::new(types))), 0, shortest) }
    }
}

fn is_embedded(schema: &Value) -> bool {
    schema["x-kubernetes-embedded-resource"] == true
}

fn declares_identity(properties: &Value) -> bool {
    let metadata = &properties["metadata"]["properties"];
    let parts = [
        &properties["apiVersion"],
        &properties["kind"],
        &metadata["name"],
        &metadata["generateName"],
    ];
    parts.iter().all(|part| part["type"] == "string")
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

/// The name by which CEL knows a property.
fn escaped(name: &str) -> String {
    if is_reserved(name) {
        return format!("__{name}__");
    }
    let escapes = [("__", "underscores"), (".", "dot"), ("-", "dash"), ("/", "slash")];
    let escape = |name: String, (sign, word)| name.replace(sign, &format!("__{word}__"));
    escapes.into_iter().fold(name.into(), escape)
}
