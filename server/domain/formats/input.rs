//! Reads JSON into a typed input, and reports each bad field by its path. Forms and REST both come
//! through here.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::{
    domain::clipped,
    error::{Error, FieldError, Result},
};

const MOST_ERRORS: usize = 12;
/// Each one that is set aside costs another reading of the whole input.
const MOST_NULLS: usize = 64;

pub fn read<T: DeserializeOwned>(mut value: Value) -> Result<T> {
    if !value.is_object() {
        return Err(Error::invalid("", "The body must be a JSON object."));
    }
    if let Some(field) = holding_nul(&value) {
        return Err(Error::invalid(field, "Remove the NUL character."));
    }
    let (mut errors, mut nulls) = (Vec::<FieldError>::new(), 0..MOST_NULLS);
    // serde stops at the first fault, so each bad field is set aside to find the next.
    while errors.len() < MOST_ERRORS {
        let fault = match serde_path_to_error::deserialize(&value) {
            Ok(input) => return Error::unless_empty(errors).map(|()| input),
            Err(fault) => fault,
        };
        let mut path: Vec<String> = fault.path().iter().filter_map(segment).collect();
        let message = fault.inner().to_string();
        if let Some(missing) = message.strip_prefix("missing field `") {
            path.push(missing.trim_end_matches('`').into());
            let field = path.join(".");
            if errors.iter().all(|known| known.field != field) {
                errors.push(FieldError::missing(field));
            }
            break;
        }
        // Many clients write null for a field that they leave out.
        if message.starts_with("invalid type: null")
            && nulls.next().is_some()
            && remove(&mut value, &path).is_some()
        {
            continue;
        }
        errors.push(FieldError::new(clipped(&path.join("."), 400), clipped(&message, 600)));
        if remove(&mut value, &path).is_none() {
            break;
        }
    }
    Err(Error::Invalid(errors))
}

/// Both inputs, or the field errors of both.
pub fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
    match (first, second) {
        (Err(Error::Invalid(first)), Err(Error::Invalid(second))) => {
            Err(Error::Invalid([first, second].concat()))
        }
        (first, second) => Ok((first?, second?)),
    }
}

fn segment(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}

fn remove(value: &mut Value, path: &[String]) -> Option<Value> {
    match (path, value) {
        ([last], Value::Object(map)) => map.remove(last),
        ([next, rest @ ..], Value::Object(map)) => remove(map.get_mut(next)?, rest),
        ([next, rest @ ..], Value::Array(items)) => {
            remove(items.get_mut(next.parse::<usize>().ok()?)?, rest)
        }
        _ => None,
    }
}

/// Postgres cannot store a NUL. Returns the top-level field that holds one.
fn holding_nul(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => text.contains('\0').then(String::new),
        Value::Array(items) => items.iter().find_map(holding_nul),
        Value::Object(map) => map
            .iter()
            .find(|(key, value)| key.contains('\0') || holding_nul(value).is_some())
            .map(|(key, _)| clipped(key, 100)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::tenancy::tenant::NewTenant;

    fn faults(value: Value) -> Vec<(String, String)> {
        let error = read::<NewTenant>(value).unwrap_err();
        let mut faults: Vec<_> =
            error.fields().iter().map(|e| (e.field.clone(), e.message.clone())).collect();
        faults.sort();
        faults
    }

    #[test]
    fn every_bad_field_is_named_at_once() {
        let found = faults(
            json!({"name": "A b", "owners": ["a"], "budget": {"requests.memory": "4GB"}, "ownrs": 1}),
        );
        let fields: Vec<_> = found.iter().map(|(field, _)| field.as_str()).collect();
        assert_eq!(fields, ["budget.requests.memory", "name", "ownrs"]);
        assert!(found[0].1.contains("Did you mean 4Gi?"), "{found:?}");
    }

    #[test]
    fn null_is_a_field_left_out() {
        assert!(
            read::<NewTenant>(json!({"name": "a", "owners": ["a"], "members": null}))
                .unwrap()
                .members
                .is_empty()
        );
        assert_eq!(
            faults(json!({"name": "a", "owners": null})),
            [("owners".into(), "This is required.".into())]
        );
    }

    #[test]
    fn a_missing_field_and_a_nul_are_named() {
        assert_eq!(faults(json!({"name": "a"})), [("owners".into(), "This is required.".into())]);
        assert_eq!(
            faults(json!({"name": "a", "owners": ["\0"]}))[0].1,
            "Remove the NUL character."
        );
    }
}
