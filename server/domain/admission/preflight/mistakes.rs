//! Values that the API server cannot decode: amounts that are no quantities, and text that YAML
//! took for something else.

use serde_json::Value;

use super::Checked;
use crate::domain::{clipped, manifest::items, quota::quantity::Quantity};

const MOST_NAMED: usize = 20;

pub fn check(object: &Value, checked: &mut Checked) {
    visit(object, "", checked);
}

fn visit(value: &Value, path: &str, checked: &mut Checked) {
    for (index, item) in items(value).iter().enumerate().filter(|(_, item)| item.is_object()) {
        visit(item, &format!("{path}[{index}]"), checked);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        let path = clipped(format!("{path}.{key}").trim_start_matches('.'), 500);
        let entries = || {
            let entries = field.as_object().into_iter().flatten();
            entries.map(|(key, entry)| (format!("{path}.{}", clipped(key, 320)), entry))
        };
        match key.as_str() {
            // A pod's limit is its request too, unless it names one.
            "requests" if checked.kind == "Pod" => {
                let limits = value["limits"].as_object().into_iter().flat_map(|it| it.values());
                let is_own =
                    |(_, amount): &(String, &Value)| limits.clone().all(|it| it != *amount);
                entries()
                    .filter(is_own)
                    .for_each(|(path, amount)| quantity(amount, &path, checked));
            }
            "limits" | "requests" | "overhead" | "hard" if field.is_object() => {
                entries().for_each(|(path, amount)| quantity(amount, &path, checked));
            }
            "sizeLimit" => quantity(field, &path, checked),
            "labels" | "annotations" | "data" | "stringData" | "nodeSelector" | "matchLabels" => {
                entries().for_each(|(path, entry)| text(entry, &path, checked));
            }
            "command" | "args" | "values" => {
                for (index, word) in items(field).iter().enumerate() {
                    text(word, &format!("{path}[{index}]"), checked);
                }
            }
            "value" if path.contains(".env[") || path.contains(".tolerations[") => {
                text(field, &path, checked);
            }
            _ => visit(field, &path, checked),
        }
    }
}

fn quantity(amount: &Value, path: &str, checked: &mut Checked) {
    let read = serde_json::from_value::<Quantity>(amount.clone());
    if let Some(why) = read.err().filter(|_| checked.denials.len() < MOST_NAMED) {
        checked.refuse(format!("{path} is not a quantity"), why.to_string());
    }
}

fn text(value: &Value, path: &str, checked: &mut Checked) {
    let (found, remedy) = match value {
        _ if checked.denials.len() >= MOST_NAMED => return,
        Value::Bool(_) => (
            "true or false",
            "Put it in quotes. Without them, YAML reads yes, no, on and off as true or false.",
        ),
        Value::Number(_) => ("a number", "Put it in quotes."),
        _ => return,
    };
    checked.refuse(format!("{path} must be text, and is {found}"), remedy);
}
