//! Judges a default by its own schema.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use crate::domain::{
    cel::{Expression, Fault, NamedFormat, Run, pattern},
    manifest::{items, text},
};

type Verdict = Result<(), String>;

fn require(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}

/// The error names the first thing that is wrong.
pub(super) fn check(value: &Value, schema: &Value, is_resource: bool) -> Verdict {
    known_fields(value, schema, is_resource)?;
    valid(value, schema)
}

/// The parts of a value, each with its name and its schema.
fn parts<'v>(value: &'v Value, schema: &'v Value) -> Vec<(String, &'v Value, &'v Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(name, field)| {
        let listed = schema["properties"].get(name);
        (name.clone(), field, listed.unwrap_or(&schema["additionalProperties"]))
    });
    let items = items(value).iter().enumerate();
    fields
        .chain(items.map(|(index, item)| (format!("item {index}"), item, &schema["items"])))
        .collect()
}

fn known_fields(value: &Value, schema: &Value, is_resource: bool) -> Verdict {
    let is_identified = value["apiVersion"].is_string() && value["kind"].is_string();
    require(is_identified || !is_resource, || "it lacks an apiVersion or a kind".into())?;
    let keeps_others = schema["x-kubernetes-preserve-unknown-fields"] == true;
    for (name, part, inner) in parts(value, schema) {
        let is_identity =
            is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata");
        if is_identity || (keeps_others && (value.is_array() || !inner.is_object())) {
            continue;
        }
        require(!inner.is_null() || value.is_array(), || {
            format!("it has the unknown field {name}")
        })?;
        known_fields(part, inner, inner["x-kubernetes-embedded-resource"] == true)?;
    }
    Ok(())
}

fn valid(value: &Value, schema: &Value) -> Verdict {
    if value.is_null() && schema["nullable"] == true {
        return Ok(());
    }
    of_type(value, schema)?;
    let choices = items(&schema["enum"]);
    let is_same = |choice: &Value| {
        choice == value || (choice.is_number() && choice.as_f64() == value.as_f64())
    };
    require(choices.is_empty() || choices.iter().any(is_same), || "it is not in the enum".into())?;
    match value {
        Value::String(text) => string(text, schema)?,
        Value::Number(number) => within(number.as_f64().unwrap_or_default(), schema)?,
        Value::Array(items) => sized(items.len(), schema, "Items")?,
        Value::Object(fields) => {
            sized(fields.len(), schema, "Properties")?;
            let missing =
                items(&schema["required"]).iter().map(text).find(|it| !fields.contains_key(*it));
            require(missing.is_none(), || {
                format!("it lacks the required {}", missing.unwrap_or_default())
            })?;
        }
        Value::Null | Value::Bool(_) => {}
    }
    for (name, part, inner) in parts(value, schema) {
        valid(part, inner).map_err(|why| format!("in {name}, {why}"))?;
    }
    junctors(value, schema)?;
    items(&schema["x-kubernetes-validations"])
        .iter()
        .try_for_each(|rule| obeys(value, schema, rule))
}

fn of_type(value: &Value, schema: &Value) -> Verdict {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, wanted) = match text(&schema["type"]) {
        wanted @ "integer" => (is_integer, wanted),
        wanted @ "number" => (value.is_number(), wanted),
        wanted @ "string" => (value.is_string(), wanted),
        wanted @ "boolean" => (value.is_boolean(), wanted),
        wanted @ "array" => (value.is_array(), wanted),
        wanted @ "object" => (value.is_object(), wanted),
        _ => return Ok(()),
    };
    require(fits, || format!("it is not of the type {wanted}"))
}

fn sized(size: usize, schema: &Value, unit: &str) -> Verdict {
    let bound = |side: &str| schema[format!("{side}{unit}")].as_f64();
    require(bound("min").is_none_or(|least| size as f64 >= least), || {
        format!("it is below min{unit}")
    })?;
    require(bound("max").is_none_or(|most| size as f64 <= most), || {
        format!("it is above max{unit}")
    })
}

fn within(number: f64, schema: &Value) -> Verdict {
    let is_above =
        |least: f64| number > least || (number == least && schema["exclusiveMinimum"] != true);
    let is_below =
        |most: f64| number < most || (number == most && schema["exclusiveMaximum"] != true);
    let is_multiple = |step: f64| ((number / step).round() - number / step).abs() < 1e-9;
    require(schema["minimum"].as_f64().is_none_or(is_above), || "it is below the minimum".into())?;
    require(schema["maximum"].as_f64().is_none_or(is_below), || "it is above the maximum".into())?;
    require(schema["multipleOf"].as_f64().is_none_or(is_multiple), || {
        "it is no multiple of multipleOf".into()
    })
}

fn string(value: &str, schema: &Value) -> Verdict {
    sized(value.chars().count(), schema, "Length")?;
    let regex = schema["pattern"].as_str().and_then(|text| pattern::compile(text).ok());
    require(regex.is_none_or(|regex| regex.is_match(value)), || {
        "it does not match the pattern".into()
    })?;
    let format = text(&schema["format"]);
    let has_format = match format {
        "date-time" => NamedFormat::Datetime.allows(value),
        "datetime" | "date" | "uuid" | "uri" | "byte" => {
            format.parse().is_ok_and(|format: NamedFormat| format.allows(value))
        }
        "ipv4" => value.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => value.parse::<Ipv6Addr>().is_ok(),
        "cidr" => value.parse::<ipnet::IpNet>().is_ok(),
        "duration" => {
            value == "0" || humantime::parse_duration(value.trim_start_matches('-')).is_ok()
        }
        "email" => value.contains('@'),
        "hostname" => NamedFormat::Dns1123Subdomain.allows(&value.to_lowercase()),
        _ => true,
    };
    require(has_format, || format!("it does not have the format {format}"))
}

fn junctors(value: &Value, schema: &Value) -> Verdict {
    for junctor in ["allOf", "anyOf", "oneOf"] {
        let branches = items(&schema[junctor]);
        let met = branches.iter().filter(|branch| valid(value, branch).is_ok()).count();
        let holds = match junctor {
            "allOf" => met == branches.len(),
            "anyOf" => met > 0,
            _ => met == 1,
        };
        require(holds || branches.is_empty(), || format!("it does not meet {junctor}"))?;
    }
    require(schema["not"].is_null() || valid(value, &schema["not"]).is_err(), || {
        "it meets not".into()
    })
}

/// A rule sees times and bytes as such, and some fields under other names. Here they are plain
/// JSON, so a rule that may have stumbled on that is given the benefit of the doubt.
fn obeys(value: &Value, schema: &Value, rule: &Value) -> Verdict {
    let source = text(&rule["rule"]);
    let Ok(expression) = Expression::compile(source, &["self", "oldSelf"]) else { return Ok(()) };
    let is_broken = match Run::new(&[("self", value), ("oldSelf", value)], &[]).holds(&expression) {
        Ok(holds) => !holds,
        Err(fault) => matches!(fault, Fault::NoSuchKey(_)),
    };
    let is_in_doubt =
        source.contains("__") || rule["optionalOldSelf"] == true || has_times(value, schema);
    require(!is_broken || is_in_doubt, || format!("it breaks the rule {source}"))
}

fn has_times(value: &Value, schema: &Value) -> bool {
    matches!(text(&schema["format"]), "duration" | "date" | "date-time" | "byte")
        || parts(value, schema).iter().any(|(_, part, inner)| has_times(part, inner))
}
