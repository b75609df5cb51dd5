//! Logs that hold denials. The grammar is that of the recorded wordings, cut, mixed and wrapped.

use std::sync::LazyLock;

use leasehold::domain::denials::read;
use serde_json::{Value, json};

use crate::{dice::Dice, harness::fuzz};

static WORDINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let cases = include_str!("../fixtures/denials/cases.jsonl").lines();
    let wordings = include_str!("../fixtures/denials/wordings.jsonl").lines();
    let text_of = |line| {
        let case: Value = serde_json::from_str(line).unwrap();
        case["text"].as_str().unwrap().to_owned()
    };
    cases.chain(wordings).map(text_of).collect()
});

pub fn message(dice: &mut Dice) -> String {
    let wording = dice.pick(&WORDINGS);
    match dice.below(5) {
        0 => wording,
        1 => {
            let other = dice.pick(&WORDINGS);
            let head = &wording[..wording.floor_char_boundary(dice.below(wording.len()))];
            let tail = &other[other.floor_char_boundary(dice.below(other.len()))..];
            format!("{head}{tail}")
        }
        _ => dice.damaged(&wording),
    }
}

/// A message as loggers and terminals pass it on.
fn logged(dice: &mut Dice) -> String {
    let mut text = message(dice);
    for _ in 0..dice.below(3) {
        text = match dice.below(5) {
            0 => json!({"level": "error", "msg": text}).to_string(),
            1 => format!("E0304 09:12:40.118 main.go:1] err={text:?}"),
            2 => format!("\u{1b}[31m{}\u{1b}[0m", text.replace(' ', "\u{1b}[1m ")),
            3 => text.replace(dice.pick(&[" in ", ": ", "e"]), "\n│ "),
            _ => text.replace('"', dice.pick(&["'", "&#34;", "“", "\\u0022"])),
        };
    }
    text
}

fn log(dice: &mut Dice) -> String {
    let mut lines = dice.several(3, logged);
    lines.push(logged(dice));
    let repeats = if dice.one_in(100) { 30 } else { 1 };
    lines.join(dice.pick(&["\n", " ", ""])).repeat(repeats)
}

#[test]
fn any_log_is_explained() {
    fuzz(400, log, |log| {
        let explained = read::explain(log);
        assert!(explained.denials.iter().all(|found| found.count > 0));
        let stored = serde_json::to_value(&explained).unwrap();
        assert!(!holds_nul(&stored), "Postgres cannot store {stored}");
    });
}

pub fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains('\0') || holds_nul(value)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
