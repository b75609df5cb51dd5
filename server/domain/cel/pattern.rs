//! Compiles a regular expression as Go reads it, which is how the API server does.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::Fault;

/// Quoted text, a class, an escape, a count or a stray brace. What is left open runs to the end, so
/// it is read once.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let class = r"\[(?<not>\^?)(?<members>\]?(?:\[:\^?[a-z]+:\]|\\.?|[^\]])*)(?<close>\]?)";
    let others = r"\\[pPx]\{[^}]*\}?|\\.|\{(?:[0-9]+(?:,[0-9]*)?\})?";
    Regex::new(&format!(r"(?s)\\Q(?<quoted>.*?)(?:\\E|$)|{class}|{others}"))
        .expect("the pattern is fixed")
});

/// Within a class: a named set, or a character that may start a range.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let (set, one) =
        (r"\[:\^?[a-z]+:\]|\\[dDwWsS]|\\[pP](?:\{[^}]*\}?|.)", r"\\x\{[^}]*\}?|\\x..|\\.|.");
    Regex::new(&format!("(?s){set}|(?<low>{one})(?:-(?<high>{one}))?"))
        .expect("the pattern is fixed")
});

pub fn compile(text: &str) -> Result<Regex, Fault> {
    let built = RegexBuilder::new(&PART.replace_all(text, part)).size_limit(1 << 19).build();
    built.map_err(|_| Fault::Other("a regular expression is not valid, or is too large".into()))
}

fn part(found: &Captures<'_>) -> String {
    match (found.name("quoted"), found.name("members")) {
        (Some(quoted), _) => regex::escape(quoted.as_str()),
        (_, Some(members)) => {
            format!(
                "[{}{}{}",
                &found["not"],
                MEMBER.replace_all(members.as_str(), member),
                &found["close"]
            )
        }
        _ => respelled(&found[0]).into(),
    }
}

/// Go's classes do not nest, and `&&`, `--` and `~~` are no operators in them.
fn member(found: &Captures<'_>) -> String {
    let character = |name: &str| {
        let text = found.name(name)?.as_str();
        Some(if text.starts_with('\\') { respelled(text).to_owned() } else { regex::escape(text) })
    };
    match (character("low"), character("high")) {
        (Some(low), Some(high)) => format!("{low}-{high}"),
        (low, _) => low.unwrap_or_else(|| respelled(&found[0]).into()),
    }
}

/// Go's short classes and word boundaries know ASCII alone, and a brace that opens no count is
/// itself.
fn respelled(text: &str) -> &str {
    match text {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[[:word:]]",
        r"\W" => "[[:^word:]]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\<" => "<",
        r"\>" => ">",
        "{" => r"\{",
        other => other,
    }
}
