//! An expression as text: changes that leave its strings and comments alone.

use serde_json::Value;

use super::tokens::tokens;

/// Replaces a variable's name, but not a field or a string that is spelt the same.
pub fn with_name_replaced(source: &str, name: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    let mut before = ["", ""];
    for token in tokens(source) {
        let is_field = matches!(before, [_, "."] | [".", "?"]);
        if token.text == name && !is_field {
            replaced.extend([&source[copied..token.offset], replacement]);
            copied = token.offset + name.len();
        }
        before = [before[1], token.text];
    }
    replaced + &source[copied..]
}

/// A value as source text. Kubernetes refuses a literal that mixes types, so each part is `dyn`.
pub fn literal(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("dyn([{}])", joined(items.iter().map(literal).collect())),
        Value::Object(map) => {
            let mut entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", Value::from(key.as_str()), literal(value)))
                .collect();
            entries.sort();
            format!("dyn({{{}}})", joined(entries))
        }
        scalar => format!("dyn({scalar})"),
    }
}
