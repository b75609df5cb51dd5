//! The REST API's reference, drawn from its OpenAPI document. Like that, it needs no sign-in.

use std::collections::BTreeSet;

use actix_web::{HttpRequest, http::StatusCode};
use askama::Template;
use serde_json::Value;

use super::{prelude::*, visit::html};
use crate::{
    domain::{
        listed,
        manifest::{items, text},
    },
    web::api::document,
};

pub fn routes() -> Vec<Route> {
    vec![get("/api/docs", reference), get("/api/docs/{subject}", reference)]
}

/// A type in words, and the schema that explains it.
struct Shape {
    words: String,
    schema: Option<&'static str>,
}

struct Field {
    name: &'static str,
    shape: Shape,
    required: bool,
    about: &'static str,
}

struct Operation {
    id: &'static str,
    subject: &'static str,
    method: String,
    path: &'static str,
    summary: &'static str,
    about: &'static str,
    needs: &'static str,
    parameters: Vec<Field>,
    body: Option<Shape>,
    replies: Vec<(&'static str, Option<Shape>)>,
}

struct Schema {
    name: &'static str,
    about: &'static str,
    /// What it is, or what it has besides its fields.
    parts: Vec<Shape>,
    /// It is one of its parts, and not all of them.
    choice: bool,
    fields: Vec<Field>,
}

struct Reference {
    subject: Option<String>,
    operations: Vec<Operation>,
    schemas: Vec<Schema>,
}

impl Reference {
    fn subjects(&self) -> Vec<&[Operation]> {
        self.operations.chunk_by(|first, second| first.subject == second.subject).collect()
    }
}

#[derive(Template)]
#[template(path = "api_docs/guest.html")]
struct ForGuest {
    reference: Reference,
}

async fn reference(visit: Option<Visit>, form: Form, request: HttpRequest) -> Reply {
    let subject = request.match_info().get("subject").map(String::from);
    let (mut operations, mut names) = (Vec::new(), BTreeSet::new());
    for (path, item) in entries(&document()["paths"]) {
        for (method, spec) in
            entries(item).filter(|(_, spec)| subject.as_ref().is_none_or(|it| spec["tags"][0] == **it))
        {
            operations.push(operation(path, method, spec));
            subject.iter().for_each(|_| gather(spec, &mut names));
        }
    }
    if operations.is_empty() {
        return Err(Error::NotFound("subject"));
    }
    operations.sort_by_key(|operation| (operation.subject, operation.path));
    let reference = Reference { subject, operations, schemas: names.into_iter().map(schema).collect() };
    match visit {
        Some(visit) => render!(visit, form, "api_docs/page.html", reference: Reference = reference),
        None => html(StatusCode::OK, &ForGuest { reference }),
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
    entries(value).map(|(_, inner)| inner).chain(items(value)).for_each(|inner| gather(inner, names));
}

fn shape(schema: &'static Value) -> Shape {
    let within = |words: &str, inner| {
        let inner = shape(inner);
        Shape { words: format!("{words} {}", inner.words), ..inner }
    };
    let parts = items(&schema["oneOf"]).iter().chain(items(&schema["allOf"])).filter(|part| part["type"] != "null");
    let parts: Vec<_> = parts.map(shape).collect();
    let words = match named(schema) {
        Some(name) => return Shape { words: name.into(), schema: Some(name) },
        None if schema["items"].is_object() => return within("list of", &schema["items"]),
        None if schema["additionalProperties"].is_object() => return within("map of", &schema["additionalProperties"]),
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
    Some(if media.ends_with("json") { shape(&content["schema"]) } else { Shape { words: media.into(), schema: None } })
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
        parameters: items(&spec["parameters"]).iter().filter(|it| it["in"] == "query").map(parameter).collect(),
        body: content(&spec["requestBody"]),
        replies: entries(&spec["responses"]).map(|(status, reply)| (status, content(reply))).collect(),
    }
}

fn schema(name: &'static str) -> Schema {
    let spec = &document()["components"]["schemas"][name];
    let joined = Some(items(&spec["allOf"])).filter(|parts| !parts.is_empty()).unwrap_or(std::slice::from_ref(spec));
    let (own, others): (Vec<_>, Vec<_>) = joined.iter().partition(|part| part["properties"].is_object());
    let fields = own.into_iter().flat_map(|part| {
        entries(&part["properties"]).map(move |(name, field)| {
            let about = [field].into_iter().chain(items(&field["oneOf"])).find_map(|it| it["description"].as_str());
            Field {
                name,
                shape: shape(field),
                required: items(&part["required"]).contains(&name.into()),
                about: about.unwrap_or_default(),
            }
        })
    });
    let choice = spec["oneOf"].is_array();
    let parts = if choice { items(&spec["oneOf"]).iter().collect() } else { others };
    Schema {
        name,
        about: text(&spec["description"]),
        parts: parts.into_iter().map(shape).collect(),
        choice,
        fields: fields.collect(),
    }
}
