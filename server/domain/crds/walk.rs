//! Visits every node of a CRD's schemas, parents first, so that a repair is itself visited.

use serde_json::{Map, Value};

pub type Node = Map<String, Value>;

pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub struct Place {
    pub path: String,
    pub is_root: bool,
}

pub fn get<'a>(node: &'a Node, key: &str) -> &'a Value {
    node.get(key).unwrap_or(&Value::Null)
}

pub fn is_set(node: &Node, key: &str) -> bool {
    *get(node, key) == true
}

/// Unlike `Map::remove`, keeps the other keys in their order.
pub fn take(node: &mut Node, key: &str) -> Option<Value> {
    let value = node.get_mut(key)?.take();
    node.retain(|other, _| other != key);
    Some(value)
}

/// Each `openAPIV3Schema` of a CRD's spec, with its path.
pub fn roots(spec: &mut Value) -> Vec<(String, &mut Value)> {
    let mut roots = Vec::new();
    for (key, value) in spec.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("validation", validation) => {
                roots.extend(
                    validation
                        .get_mut("openAPIV3Schema")
                        .map(|it| ("spec.validation.openAPIV3Schema".into(), it)),
                );
            }
            ("versions", Value::Array(versions)) => {
                roots.extend(versions.iter_mut().enumerate().filter_map(|(index, it)| {
                    let path = format!("spec.versions[{index}].schema.openAPIV3Schema");
                    Some((path, it.pointer_mut("/schema/openAPIV3Schema")?))
                }))
            }
            _ => {}
        }
    }
    roots
}

pub fn visit(schema: &mut Value, path: String, visitor: &mut impl FnMut(&mut Node, &Place)) {
    descend(schema, &mut Place { path, is_root: true }, visitor);
}

fn descend(schema: &mut Value, place: &mut Place, visitor: &mut impl FnMut(&mut Node, &Place)) {
    let Some(node) = schema.as_object_mut() else { return };
    visitor(node, place);
    place.is_root = false;
    let length = place.path.len();
    for (key, value) in node {
        let children: Vec<(Option<&String>, &mut Value)> = match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.iter_mut().map(|(name, it)| (Some(name), it)).collect()
            }
            ("items" | "additionalProperties", child) => vec![(None, child)],
            _ => continue,
        };
        for (name, child) in children {
            [key].into_iter().chain(name).for_each(|step| place.path.extend([".", step]));
            descend(child, place, visitor);
            place.path.truncate(length);
        }
    }
}
