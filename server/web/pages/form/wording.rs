//! Says in a form's words what REST says in those of JSON and its headers.

use crate::error::{Error, FieldError};

const OVERTAKEN: &str = "This was changed after you opened it, so nothing was saved. What you typed \
    is kept, and each field that differs shows what is saved now. Save again to replace that.";

pub fn faults(error: &Error) -> Vec<FieldError> {
    if error.is_stale() {
        return vec![FieldError::new("", OVERTAKEN)];
    }
    let reworded = |FieldError { field, message }: &FieldError| {
        FieldError::new(field, in_plain_words(message).unwrap_or_else(|| message.clone()))
    };
    match error.fields() {
        [] => vec![FieldError::new("", error.to_string())],
        fields => fields.iter().map(reworded).collect(),
    }
}

/// None for a message that is not serde's.
fn in_plain_words(message: &str) -> Option<String> {
    let (found, expected) = message.rsplit_once(", expected ")?;
    let choices = || expected.trim_start_matches("one of ").replace('`', "");
    if found.starts_with("unknown variant") {
        return Some(format!("Choose one of: {}.", choices()));
    }
    if found.starts_with("unknown field") {
        return Some(format!("There is no such field. Use one of: {}.", choices()));
    }
    let is_wrong_type = found.starts_with("invalid type");
    if !is_wrong_type && !found.starts_with("invalid value") {
        return None;
    }
    let advice = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64" => {
            if is_wrong_type {
                WHOLE_NUMBER
            } else {
                "This number is out of range."
            }
        }
        "a boolean" => "Use true or false.",
        "a string" => "Give text here, in quotes if it could be read as something else.",
        "a sequence" => "Give a list here.",
        _ if expected == "a map" || expected.starts_with("struct ") => {
            "Give keys with their values here."
        }
        _ => "This cannot be used here.",
    };
    Some(advice.into())
}

pub const WHOLE_NUMBER: &str = "Use a whole number without commas or spaces, such as 1000.";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::{
        formats::input,
        tenancy::{limits::Limits, profile::ProfileSpec},
    };

    #[test]
    fn no_type_of_the_program_is_named() {
        let of_limits = |count| input::read::<Limits>(json!({"calls_at_once": count})).unwrap_err();
        let of_profile = |fields| input::read::<ProfileSpec>(fields).unwrap_err();
        for (error, words) in [
            (of_limits(json!("1,000")), WHOLE_NUMBER),
            (of_limits(json!(-1)), "This number is out of range."),
            (of_profile(json!({"network": "x"})), "Choose one of: namespace, tenant, open."),
            (of_profile(json!({"tenants": 1})), "Give a list here."),
            (of_profile(json!({"pod_defaults": 1})), "Give keys with their values here."),
        ] {
            assert_eq!(faults(&error)[0].message, words);
        }
    }
}
