//! Undoes what loggers, terminals and editors do to a message: colours, escapes, frames and
//! prefixes.

use std::sync::LazyLock;

use regex::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// With the escape character itself, written out, or lost in a paste.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\x1b|␛|\x{fffd}|\^\[|#033|\\+(?:u001[bB]|x1[bB]|033|e))\[[0-9;?]*[A-Za-z]|\[[0-9]{1,2}(?:;[0-9]{1,3})*m",
    )
});
/// Any number of backslashes, since each logger on the way doubles them.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\\+(?:u(?<unit>[0-9a-fA-F]{4})|x(?<byte>[0-7][0-9a-fA-F])|(?<plain>(?s:.)))",
        r"|&(?:amp;)*(?:#(?<decimal>[0-9]{2,4})|#x(?<hex>[0-9a-fA-F]{2,4})|(?<entity>quot|apos|lt|gt|nbsp));|<br ?/?>|#012",
    ))
});
/// What stands before each line of a wrapped message: a quotation mark, a service's name, or a
/// timestamp.
static MARGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:[>|#] ?|[A-Za-z0-9_.-]+ \|(?: |$)|\[pod/[^\] ]+\] ",
        r"|\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]+)\]?(?: std(?:out|err) [FP])?(?: |$))+",
    ))
});

/// Leaves plain quotes, and one space or one line break between words.
pub fn clean(text: &str) -> String {
    let text = COLOUR.replace_all(text, "");
    let text = super::unfold::unfold(&text);
    let text = ESCAPE.replace_all(&text, unescaped);
    let (mut cleaned, mut line) = (String::with_capacity(text.len()), String::new());
    for raw in text.split(['\n', '\r']) {
        line.clear();
        for c in raw.chars().filter_map(plain) {
            if c != ' ' || !(line.is_empty() || line.ends_with(' ')) {
                line.push(c);
            }
        }
        let words = line[MARGIN.find(&line).map_or(0, |margin| margin.end())..]
            .trim_end_matches([' ', '|'])
            .trim();
        if !words.is_empty() {
            cleaned.extend([words, "\n"]);
        }
    }
    cleaned
}

fn unescaped(found: &Captures) -> String {
    let part = |name| found.name(name).map(|part| part.as_str());
    let hex = part("unit")
        .or(part("byte"))
        .or(part("hex"))
        .and_then(|digits| u32::from_str_radix(digits, 16).ok());
    if let Some(code) = hex.or_else(|| part("decimal")?.parse().ok()) {
        return char::from_u32(code).map(String::from).unwrap_or_default();
    }
    match part("plain").or(part("entity")) {
        None | Some("n" | "r") => "\n".into(),
        Some("t" | "nbsp") => " ".into(),
        Some("quot") => "\"".into(),
        Some("apos") => "'".into(),
        Some("lt") => "<".into(),
        Some("gt") => ">".into(),
        // As in DOMAIN\user.
        Some(letter) if letter.starts_with(char::is_alphanumeric) => format!("\\{letter}"),
        Some(other) => other.into(),
    }
}

fn plain(c: char) -> Option<char> {
    match c {
        '!'..='~' => Some(c),
        '“' | '”' | '„' | '″' | '«' | '»' | '＂' => Some('"'),
        '‘' | '’' => Some('\''),
        '\u{2500}'..='\u{259f}' => Some(' '),
        '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{ad}' => None,
        _ if c.is_whitespace() => Some(' '),
        _ => Some(c).filter(|c| !c.is_control()),
    }
}
