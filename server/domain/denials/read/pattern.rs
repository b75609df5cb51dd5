//! Patterns that match a sentence wherever a terminal wrapped it, between words or within one.

use regex::{Captures, Regex};

use crate::domain::{clipped, denials::LONGEST_NAME};

/// A Kubernetes name: in any quotes, which CSV and YAML double, or bare.
const NAME: &str = r#"(?:["'`][\n"']*[A-Za-z0-9_.:/*@<>$\[\]\n-]*["'`]|[A-Za-z0-9_*](?:[A-Za-z0-9_.:/*@-]*[A-Za-z0-9*])?)"#;
/// A user or a path, which may hold anything.
const ANY: &str = r#"(?:"[\n"]*[^"]*"|'[\n']*[^']*'|[^ \n"']+)"#;
/// A bare name that something else must follow, since it may run over a line break.
const WORD: &str = r"[A-Za-z0-9_./*\n-]+?";
/// The second quote of a doubled pair.
const DOUBLED: &str = r#"["'\n]*?"#;

/// Compiles a regular expression in which text between backticks is prose, of any case, and
/// `<name:x>`, `<any:x>` and `<word:x>` capture `x`.
pub fn sentence(template: &str) -> Regex {
    let slots = Regex::new("<(name|any|word):([a-z]+)>").expect("the pattern is fixed");
    let part = |(index, text): (usize, &str)| match index % 2 {
        1 => prose(text),
        _ => slots.replace_all(text, slot).into_owned(),
    };
    Regex::new(&template.split('`').enumerate().map(part).collect::<String>())
        .expect("the template is fixed")
}

fn slot(found: &Captures) -> String {
    match &found[1] {
        "name" => format!("(?<{}>{NAME}){DOUBLED}", &found[2]),
        "any" => format!("(?<{}>{ANY}){DOUBLED}", &found[2]),
        _ => format!("(?<{}>{WORD})", &found[2]),
    }
}

fn prose(text: &str) -> String {
    let letter = |c: char| match c {
        ' ' => r"[ \n]+".to_owned(),
        _ => format!(r"\n?{}", regex::escape(&c.to_string())),
    };
    format!("(?i-u:{})", text.chars().map(letter).collect::<String>())
}

/// What a sentence's slots caught.
pub struct Slots<'a>(pub Captures<'a>);

impl<'a> Slots<'a> {
    pub fn raw(&self, slot: &str) -> Option<&'a str> {
        self.0.name(slot).map(|found| found.as_str())
    }

    /// Without its quotes and line breaks.
    pub fn maybe(&self, slot: &str) -> Option<String> {
        Some(clipped(
            self.raw(slot)?.replace('\n', "").trim_matches(['"', '\'', '`']),
            LONGEST_NAME,
        ))
    }

    pub fn get(&self, slot: &str) -> String {
        self.maybe(slot).unwrap_or_default()
    }

    /// Without any white space.
    pub fn squeezed(&self, slot: &str) -> String {
        self.raw(slot).unwrap_or_default().split_whitespace().collect()
    }
}
