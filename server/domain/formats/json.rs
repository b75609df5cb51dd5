//! Writes JSON with its hidden characters as escapes, so that every reader gets the same value.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use crate::domain::values::visible::is_hidden;

/// Indented, and safe to show on a terminal.
pub(crate) fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string_pretty(value)?;
    Ok(with_escapes(json, |character| character != '\n' && is_hidden(character)))
}

/// JSON that means the same when it is read as YAML, as the API server reads an apply patch.
///
/// YAML takes a raw U+0085 for a line break, and refuses U+007F and U+FFFF. It reads characters
/// above U+FFFF as they are, and would refuse the two escapes that JSON writes for one.
pub(crate) fn also_yaml(value: &Value) -> String {
    with_escapes(value.to_string(), |character| character <= '\u{ffff}' && is_hidden(character))
}

/// Only the strings of a JSON text can hold such characters, and there an escape is always valid.
fn with_escapes(json: String, needs_escape: fn(char) -> bool) -> String {
    if !json.contains(needs_escape) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if !needs_escape(character) {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            write!(escaped, "\\u{unit:04x}").expect("memory takes every write");
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hidden_characters_are_escaped_and_read_back() {
        let value = json!({"\u{202e}": "é\n\u{85}\u{7f}\u{e0041}"});
        assert_eq!(also_yaml(&value), "{\"\\u202e\":\"é\\n\\u0085\\u007f\u{e0041}\"}");
        let shown = pretty(&value).unwrap();
        assert_eq!(shown, "{\n  \"\\u202e\": \"é\\n\\u0085\\u007f\\udb40\\udc41\"\n}");
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
    }
}
