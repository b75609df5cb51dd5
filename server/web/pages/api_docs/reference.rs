//! Reads the OpenAPI document into what the pages show.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    domain::{
        listed,
        manifest::{items, text},
    },
    web::api::document,
};

/// A type in words, and the schema that explains it.
pub struct Shape {
    pub words: String,
    pub schema: Option<&'static str>,
}

pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub about: &'static str,
}

pub struct Operation {
    pub id: &'static str,
    pub subject: &'static str,
    pub method: String,
    pub path: &'static str,
    pub summary: &'static str,
    pub about: &'static str,
    pub needs: &'static str,
    pub parameters: Vec<Field>,
    pub body: Option<Shape>,
    pub replies: Vec<(&'static str, Option<Shape>)>,
}

pub struct Schema {
    pub name: &'static str,
    pub about: &'static str,
    /// What it is, or what it has besides its fields.
    pub parts: Vec<Shape>,
    /// It is one of its parts, and not all of them.
    pub choice: bool,
    pub fields: Vec<Field>,
}

pub struct Reference {
    pub subject: Option<String>,
    pub operations: Vec<Operation>,
    pub schemas: Vec<Schema>,
}

impl Reference {
    /// One subject's routes with every type that they lead to, or else all routes without their
    /// types.
    pub fn of(subject: Option<String>) -> Option<Self> {
        let (mut operations, mut names) = (Vec::new(), BTreeSet::new());
        for (path, item) in entries(&document()["paths"]) {
            for (method, spec) in entries(item)
                .filter(|(_, spec)| subject.as_ref().is_none_or(|it| spec["tags"][0] == **it))
            {
                operations.push(operation(path, method, spec));
                subject.iter().for_each(|_| gather(spec, &mut names));
            }
        }
        operations.sort_by_key(|operation| (operation.subject, operation.path));
        let schemas = names.into_iter().map(schema).collect();
        (!operations.is_empty()).then_some(Self { subject, operations, schemas })
    }

    pub fn subjects(&self) -> Vec<&[Operation]> {
        self.operations.chunk_by(|first, second| first.subject == second.subject).collect()
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn named(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The names of all the schemas that `value` leads to.
fn gather(value: &'static Value, names: &mut BTreeSet<&'static str>) {
    if let Some(name) = named(value).filter(|name| names.insert(name)) {
        gather(&document()["components"]["schemas"][name], names);
    }
    entries(value)
        .map(|(_, inner)| inner)
        .chain(items(value))
        .for_each(|inner| gather(inner, names));
}

fn shape(schema: &'static Value) -> Shape {
    let within = |words: &str, inner| {
        let inner = shape(inner);
        Shape { words: format!("{words} {}", inner.words), ..inner }
    };
    let parts = items(&schema["oneOf"])
        .iter()
        .chain(items(&schema["allOf"]))
        .filter(|part| part["type"] != "null");
    let parts: Vec<_> = parts.map(shape).collect();
    let words = match named(schema) {
        Some(name) => return Shape { words: name.into(), schema: Some(name) },
        None if schema["items"].is_object() => return within("list of", &schema["items"]),
        None if schema["additionalProperties"].is_object() => {
            return within("map of", &schema["additionalProperties"]);
        }
        None if !parts.is_empty() => {
            let (words, joint) = (
                parts.iter().map(|part| part.words.as_str()),
                if schema["oneOf"].is_array() { " or " } else { " with " },
            );
            return Shape {
                words: words.collect::<Vec<_>>().join(joint),
                schema: parts.iter().find_map(|part| part.schema),
            };
        }
        None if schema["enum"].is_array() => listed(items(&schema["enum"])),
        None if schema["properties"].is_object() => {
            let field = |(name, field): (&str, &Value)| match items(&field["enum"]) {
                [only] => format!("{name}: {only}"),
                _ => name.into(),
            };
            format!("{{{}}}", listed(entries(&schema["properties"]).map(field)))
        }
        None => {
            let kind = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("any JSON");
            schema["format"].as_str().filter(|_| kind == "string").unwrap_or(kind).into()
        }
    };
    Shape { words, schema: None }
}

fn content(holder: &'static Value) -> Option<Shape> {
    let (media, content) = entries(&holder["content"]).next()?;
    Some(if media.ends_with("json") {
        shape(&content["schema"])
    } else {
        Shape { words: media.into(), schema: None }
    })
}

fn operation(path: &'static str, method: &str, spec: &'static Value) -> Operation {
    let parameter = |it: &'static Value| Field {
        name: text(&it["name"]),
        shape: shape(&it["schema"]),
        required: it["required"] == true,
        about: text(&it["description"]),
    };
    Operation {
        id: text(&spec["operationId"]),
        subject: text(&spec["tags"][0]),
        method: method.to_uppercase(),
        path,
        summary: text(&spec["summary"]),
        about: text(&spec["description"]),
        needs: match entries(&spec["security"][0]).next() {
            Some(("token", _)) => "A token",
            Some(_) => "Your name and password, as HTTP Basic",
            None => "Nothing",
        },
        parameters: items(&spec["parameters"])
            .iter()
            .filter(|it| it["in"] == "query")
            .map(parameter)
            .collect(),
        body: content(&spec["requestBody"]),
        replies: entries(&spec["responses"])
            .map(|(status, reply)| (status, content(reply)))
            .collect(),
    }
}

fn schema(name: &'static str) -> Schema {
    let spec = &document()["components"]["schemas"][name];
    let joined = Some(items(&spec["allOf"]))
        .filter(|parts| !parts.is_empty())
        .unwrap_or(std::slice::from_ref(spec));
    let (own, others): (Vec<_>, Vec<_>) =
        joined.iter().partition(|part| part["properties"].is_object());
    let fields = own.into_iter().flat_map(|part| {
        entries(&part["properties"]).map(move |(name, field)| {
            let about = [field]
                .into_iter()
                .chain(items(&field["oneOf"]))
                .find_map(|it| it["description"].as_str());
            Field {
                name,
                shape: shape(field),
                required: items(&part["required"]).contains(&name.into()),
                about: about.unwrap_or_default(),
            }
        })
    });
    let choices: Vec<_> = items(&spec["oneOf"]).iter().chain(items(&spec["anyOf"])).collect();
    let choice = !choices.is_empty();
    let parts = if choice { choices } else { others };
    Schema {
        name,
        about: text(&spec["description"]),
        parts: parts.into_iter().map(shape).collect(),
        choice,
        fields: fields.collect(),
    }
}
