//! An expression as text: its limits, and changes that leave its strings and comments alone.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

const LONGEST: usize = 20_000;
const DEEPEST: usize = 32;
/// The parser's tree is as deep as a chain of operators is long.
const MOST_OPERATORS: usize = 1500;

/// A comment, a string, a name with the dot before it, a double negation, or one other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r#"[bB]?[rR](?:'''.*?'''|""".*?"""|'[^'\n]*'|"[^"\n]*")"#;
    let quoted =
        r#"'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?"""|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*""#;
    Regex::new(&format!(
        r"(?s)//[^\n]*|{raw}|{quoted}|(?:\.\??\s*)?[A-Za-z_][A-Za-z0-9_]*|![ ]*!|."
    ))
    .unwrap()
});

/// The text to parse. The parser would read `!!x` as `!x` and `--x` as `-x`, so each pair becomes
/// spaces.
pub fn prepared(source: &str) -> Result<String, String> {
    if source.len() > LONGEST {
        return Err(format!("An expression has at most {LONGEST} characters."));
    }
    let (mut depth, mut operators, mut text) = (0_usize, 0, String::new());
    // After an operand, a minus subtracts.
    let (mut after_operand, mut lone_negation) = (false, None);
    for token in TOKEN.find_iter(source).map(|token| token.as_str()) {
        depth = (depth + usize::from(token.starts_with(['(', '[', '{'])))
            .saturating_sub(usize::from(token.starts_with([')', ']', '}'])));
        operators += usize::from(
            token.starts_with(['!', '?', '+', '-', '*', '/', '%', '.', '[', '<', '>', '=']),
        );
        if depth > DEEPEST {
            return Err(format!("An expression has at most {DEEPEST} levels of brackets."));
        } else if operators > MOST_OPERATORS {
            return Err(format!("An expression has at most {MOST_OPERATORS} operators."));
        }
        if token.trim().is_empty() || token.starts_with("//") {
            text.push_str(token);
            continue;
        }
        match (token, lone_negation.take()) {
            ("-", Some(at)) => {
                text.replace_range(at..=at, " ");
                text.push(' ');
            }
            _ if token.len() > 1 && token.starts_with('!') => text.push_str("  "),
            _ => {
                lone_negation = (token == "-" && !after_operand).then_some(text.len());
                text.push_str(token);
            }
        }
        after_operand = token != "in"
            && token.ends_with(|c: char| c.is_alphanumeric() || "_'\")]}".contains(c));
    }
    Ok(text)
}

/// Replaces a variable's name, but not a field or a string that is spelt the same.
pub fn with_name_replaced(source: &str, name: &str, replacement: &str) -> String {
    let replace = |token: &Captures<'_>| {
        if &token[0] == name { replacement.to_owned() } else { token[0].to_owned() }
    };
    TOKEN.replace_all(source, replace).into_owned()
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
