//! Reads a regular expression as Go does, which is how the API server does.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use crate::domain::cel::Fault;

const MOST_REPEATS: u32 = 1000;
const NAMED_SETS: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
const ESCAPE: &str = r"\\[pPx]\{[^}]*\}?|\\[pP].|\\x..|\\[0-7]{1,3}|\\.";

/// Quoted text, a class, a group's opening, a repetition, an escape, or one other character. What
/// is left open runs to the end, so it is read once.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r"\\Q(?<quoted>.*?)(?:\\E|$)",
        r"\[(?<not>\^?)(?<members>\]?(?:\[:[^\]]*:\]|\\.?|[^\]])*)(?<close>\]?)",
        r"(?<named>\(\?P?<[A-Za-z0-9_]+>)",
        r"\(\?(?<flags>[imsU]*(?:-[imsU]+)?)(?<scope>[:)])",
        r"(?<repeat>[*+?]|\{(?<least>0|[1-9][0-9]*)(?:,(?<most>0|[1-9][0-9]*)?)?\})\??",
        ESCAPE,
        ".",
    ];
    Regex::new(&format!("(?s){}", parts.join("|"))).expect("the pattern is fixed")
});

/// Within a class: a named set, or a character that may start a range.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let set = r"\[:\^?(?<name>[^\]]*):\]|\\[dDwWsS]|\\[pP](?:\{[^}]*\}?|.)";
    Regex::new(&format!("(?s){set}|(?<low>{ESCAPE}|.)(?:-(?<high>{ESCAPE}|.))?"))
        .expect("the pattern is fixed")
});

pub fn compile(text: &str) -> Result<Regex, Fault> {
    let build =
        |text: String| RegexBuilder::new(&text).octal(true).size_limit(1 << 19).build().ok();
    translated(text)
        .and_then(build)
        .ok_or(Fault::because("a regular expression is not valid, or is too large"))
}

/// Whether Go would compile it, however large it is.
pub fn is_valid(text: &str) -> bool {
    let mut parser = regex_syntax::ParserBuilder::new().octal(true).build();
    translated(text).is_some_and(|text| parser.parse(&text).is_ok())
}

/// In the syntax of the `regex` crate. None for what that crate would take and Go does not.
fn translated(text: &str) -> Option<String> {
    let mut translation = String::new();
    let mut after_repeat = false;
    // How often the last operand repeats within itself, and the most in each group that is open.
    let mut repeats = 1;
    let mut groups = vec![1];
    for found in PART.captures_iter(text) {
        let is_repeat = found.name("repeat").is_some();
        if is_repeat && (after_repeat || translation.ends_with('(') && repeats == 0) {
            return None;
        }
        after_repeat = is_repeat;
        repeats = if is_repeat {
            let count = found.name("most").or(found.name("least")).map_or("1", |it| it.as_str());
            count.parse::<u32>().ok()?.max(1).checked_mul(repeats)?
        } else if &found[0] == ")" {
            groups.pop()?
        } else if found[0].starts_with('(') && !found[0].ends_with(')') {
            groups.push(1);
            0
        } else {
            1
        };
        let most = groups.last_mut().filter(|_| repeats <= MOST_REPEATS)?;
        *most = repeats.max(*most);
        translation += &part(&found)?;
    }
    Some(translation)
}

fn part(found: &Captures<'_>) -> Option<String> {
    if let Some(quoted) = found.name("quoted") {
        return Some(regex::escape(quoted.as_str()));
    }
    if let Some(members) = found.name("members") {
        let members = MEMBER.captures_iter(members.as_str()).map(|found| member(&found));
        let members: String = members.collect::<Option<_>>()?;
        return Some(format!("[{}{members}{}", &found["not"], &found["close"]));
    }
    match &found[0] {
        _ if found.name("named").is_some() => Some("(".into()),
        "(?)" => Some(String::new()),
        "{" => Some(r"\{".into()),
        r"\b" | r"\B" => Some(format!("(?-u:{})", &found[0])),
        r"\A" | r"\z" => Some(found[0].into()),
        escape if escape.starts_with('\\') => respelled(escape),
        other => Some(other.into()),
    }
}

/// Go's classes do not nest, and `&&`, `--` and `~~` are no operators in them.
fn member(found: &Captures<'_>) -> Option<String> {
    let character = |text: &str| {
        if text.starts_with('\\') { respelled(text) } else { Some(regex::escape(text)) }
    };
    match (found.name("name"), found.name("low"), found.name("high")) {
        (Some(name), ..) => {
            NAMED_SETS.split(' ').any(|known| known == name.as_str()).then(|| found[0].into())
        }
        (_, Some(low), Some(high)) => {
            Some(format!("{}-{}", character(low.as_str())?, character(high.as_str())?))
        }
        _ => character(&found[0]),
    }
}

/// Go's short classes know ASCII alone, and it has fewer escapes.
fn respelled(escape: &str) -> Option<String> {
    let letter = escape.chars().nth(1)?;
    Some(match letter {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        'w' => "[[:word:]]".into(),
        'W' => "[[:^word:]]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        'p' | 'P' => unicode_class(&escape[2..], letter == 'P')?,
        'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' | '0' => escape.into(),
        // One digit alone would be a backreference.
        '1'..='7' if escape.len() > 2 => escape.into(),
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => {
            format!(r"\x{:02x}", u32::from(letter))
        }
        _ => return None,
    })
}

/// Go knows general categories by their short names, scripts, and `Any`.
fn unicode_class(written: &str, is_negated: bool) -> Option<String> {
    let name =
        if written.len() > 1 { written.strip_prefix('{')?.strip_suffix('}')? } else { written };
    let letter = if is_negated == name.starts_with('^') { 'p' } else { 'P' };
    let name = name.strip_prefix('^').unwrap_or(name);
    let property = if name.len() <= 2 || name == "Any" { "" } else { "sc=" };
    name.starts_with(char::is_uppercase).then(|| format!(r"\{letter}{{{property}{name}}}"))
}
