//! Reads YAML as kubectl does, and writes it in a stable order.

use std::fmt::Write;

use serde_json::Value;
use serde_saphyr::SerializerOptions;

use crate::domain::values::visible::is_hidden;

/// The library puts a string that holds this character in double quotes, where escapes are read.
const QUOTE_TRIGGER: char = '\u{1}';
const QUOTE_TRIGGER_AS_WRITTEN: &str = r"\x01";

/// The documents of `text` that are not empty. The error never quotes the text, which may hold a
/// credential.
pub fn read(text: &str) -> Result<Vec<Value>, String> {
    // Aliases must not make much of a small text.
    let most_aliased_parts = 50_000 + text.len() / 4;
    let most_bytes = (1 << 20) + 4 * text.len();
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: most_aliased_parts },
        budget: serde_saphyr::budget! { max_total_scalar_bytes: most_bytes },
    };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
            let place = error
                .location()
                .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            format!("This is not valid YAML{}.", place.unwrap_or_default())
        })?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

/// With sorted keys. Hidden characters are written as escapes.
pub fn write(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: true };
    write_with(&sorted, options)
}

/// As `write`, with the keys in the order that they have.
pub(crate) fn write_unsorted(value: &Value) -> String {
    write_with(value, serde_saphyr::ser_options! { prefer_block_scalars: false })
}

pub fn write_all<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents.into_iter().map(write).collect::<Vec<_>>().join("---\n")
}

/// The library leaves some hidden characters raw, and cannot be told to quote a key. So a text that
/// has any is written again with a trigger before each, and the two are then replaced by an escape.
fn write_with(value: &Value, options: SerializerOptions) -> String {
    let serialize = |value: &Value| {
        serde_saphyr::to_string_with_options(value, options.clone())
            .expect("JSON values are valid YAML")
    };
    let yaml = serialize(value);
    if !yaml.contains(is_left_raw) {
        return yaml;
    }
    let mut escaped = String::with_capacity(yaml.len());
    for character in serialize(&with_triggers(value)).chars() {
        if !is_left_raw(character) {
            escaped.push(character);
            continue;
        }
        escaped.truncate(escaped.len() - QUOTE_TRIGGER_AS_WRITTEN.len());
        let written = match u32::from(character) {
            code @ ..=0xffff => write!(escaped, "\\u{code:04X}"),
            code => write!(escaped, "\\U{code:08X}"),
        };
        written.expect("memory takes every write");
    }
    escaped
}

fn is_left_raw(character: char) -> bool {
    let is_escaped = character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    is_hidden(character) && !is_escaped
}

fn with_triggers(value: &Value) -> Value {
    let in_text = |text: &str| {
        let mut marked = String::with_capacity(text.len());
        for character in text.chars() {
            if is_left_raw(character) {
                marked.push(QUOTE_TRIGGER);
            }
            marked.push(character);
        }
        marked
    };
    match value {
        Value::String(text) => in_text(text).into(),
        Value::Array(items) => items.iter().map(with_triggers).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| (in_text(key), with_triggers(value))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn aliases_cannot_make_much_of_a_small_text() {
        let repeated =
            |count| format!("a: &a {}\nb: [{}]", "x".repeat(50_000), "*a,".repeat(count));
        assert_eq!(read(&repeated(10)).unwrap()[0]["b"].as_array().unwrap().len(), 10);
        assert!(read(&repeated(90)).unwrap_err().starts_with("This is not valid YAML"));
    }

    #[test]
    fn every_hidden_character_is_escaped_and_read_back() {
        for hidden in ('\0'..=char::MAX).filter(|character| is_hidden(*character)) {
            let text = format!("\\x01{QUOTE_TRIGGER}{hidden}a");
            let value = json!({format!("a{hidden}"): [text, hidden]});
            let yaml = write(&value);
            assert!(!yaml.replace('\n', "").contains(is_hidden), "{yaml:?}");
            assert_eq!(read(&yaml).unwrap(), [value]);
        }
    }
}
