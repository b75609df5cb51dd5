//! `format()`, which in Kubernetes prints numbers as American English does.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    basics::{as_double, as_string, shortest},
    strings::escape_letter,
};
use crate::domain::cel::{Fault, Run, Val, foreign::Foreign};

/// The most digits that a clause such as `%.3f` asks for.
const MOST_PRECISION: usize = 1000;

pub enum Piece<'f> {
    Text(&'f str),
    Clause { letter: char, precision: usize },
}

pub fn pieces(format: &str) -> Result<Vec<Piece<'_>>, Fault> {
    let mut pieces = Vec::new();
    let mut rest = format;
    while let Some((text, clause)) = rest.split_once('%') {
        pieces.push(Piece::Text(text));
        if let Some(after) = clause.strip_prefix('%') {
            pieces.push(Piece::Text("%"));
            rest = after;
            continue;
        }
        let (precision, clause) = precision(clause)?;
        let letter = clause.chars().next().filter(|letter| "sdfebxXo".contains(*letter));
        let unknown = "format() knows the clauses %s, %d, %f, %e, %b, %x, %X and %o";
        pieces.push(Piece::Clause { letter: letter.ok_or(Fault::because(unknown))?, precision });
        rest = &clause[1..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// With what follows it.
fn precision(clause: &str) -> Result<(usize, &str), Fault> {
    let Some(clause) = clause.strip_prefix('.') else { return Ok((6, clause)) };
    let (digits, rest) = clause.split_at(clause.bytes().take_while(u8::is_ascii_digit).count());
    match digits.parse() {
        Ok(precision @ ..=MOST_PRECISION) => Ok((precision, rest)),
        Ok(_) | Err(_) => {
            Err(Fault::Other(format!("format() takes a precision from 0 to {MOST_PRECISION}")))
        }
    }
}

pub fn format<'a>(run: &Run<'_, 'a>, format: &str, values: &Val<'a>) -> Result<String, Fault> {
    run.charge(format.matches('%').count())?;
    let mut values = values.items();
    let mut output = String::new();
    for piece in pieces(format)? {
        let (letter, precision) = match piece {
            Piece::Text(text) => {
                output += text;
                continue;
            }
            Piece::Clause { letter, precision } => (letter, precision),
        };
        let value = values.next().ok_or(Fault::because("format() has too few values"))?;
        let text = match letter {
            's' if value.is_list() || value.is_map() => as_literal(run, &value)?,
            's' => plain(&value).ok_or_else(|| unfit(&value))?,
            _ => number(letter, precision, &value).ok_or_else(|| unfit(&value))?,
        };
        run.charge(text.len() / 16)?;
        output += &text;
    }
    Ok(output)
}

fn unfit(value: &Val<'_>) -> Fault {
    Fault::Other(format!("format() cannot take this {} there", value.type_name()))
}

fn plain(value: &Val<'_>) -> Option<String> {
    match value {
        Val::Null => Some("null".into()),
        Val::Type(name) => Some((*name).into()),
        Val::Foreign(foreign) if foreign.is_of_kubernetes() => None,
        _ => as_string(value),
    }
}

/// Inside a list or map, a value is printed much as it would be written.
fn as_literal<'a>(run: &Run<'_, 'a>, value: &Val<'a>) -> Result<String, Fault> {
    let text = || plain(value).ok_or_else(|| unfit(value));
    let literal = run.deeper(|| {
        Ok(match (value, value.foreign()) {
            _ if value.is_list() => {
                let items = value.items().map(|item| as_literal(run, &item));
                format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
            }
            _ if value.is_map() => format!("{{{}}}", entries(run, value)?.join(", ")),
            (Val::Str(_) | Val::MadeStr(_), _) => quoted(&text()?),
            (Val::Double(number), _) if number.is_finite() => format!("{number:.6}"),
            (Val::Double(number), _) => quoted(&shortest(*number)),
            (_, Some(Foreign::Bytes(_))) => format!("b{}", quoted(&text()?)),
            (_, Some(Foreign::Duration(_))) => format!("duration({})", quoted(&text()?)),
            (_, Some(Foreign::Timestamp(_))) => format!("timestamp({})", quoted(&text()?)),
            _ => text()?,
        })
    })?;
    run.charge(literal.len() / 16)?;
    Ok(literal)
}

fn entries<'a>(run: &Run<'_, 'a>, map: &Val<'a>) -> Result<Vec<String>, Fault> {
    let mut entries = Vec::new();
    for (key, value) in map.entries() {
        if !matches!(key.type_name(), "string" | "bool" | "int" | "uint") {
            return Err(unfit(&key));
        }
        entries.push((as_literal(run, &key)?, as_literal(run, &value)?));
    }
    entries.sort();
    Ok(entries.into_iter().map(|(key, value)| format!("{key}:{value}")).collect())
}

/// Go's `%q`.
fn quoted(text: &str) -> String {
    static ESCAPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["\\]|[^\pL\pM\pN\pP\pS ]"#).expect("it is fixed"));
    let escape = |found: &regex::Captures<'_>| {
        let character = found[0].chars().next().expect("one was matched");
        match (escape_letter(character), u32::from(character)) {
            (Some(letter), _) => format!(r"\{letter}"),
            (None, code @ ..0x80) => format!(r"\x{code:02x}"),
            (None, code @ ..0x1_0000) => format!(r"\u{code:04x}"),
            (None, code) => format!(r"\U{code:08x}"),
        }
    };
    format!("\"{}\"", ESCAPED.replace_all(text, escape))
}

fn number(letter: char, precision: usize, value: &Val<'_>) -> Option<String> {
    let bytes = value.as_str().map(str::as_bytes).or(value.as_bytes());
    let (sign, size) = match (letter, value) {
        ('f' | 'e', _) => return double(letter, precision, value),
        (_, Val::Int(number)) => (if *number < 0 { "-" } else { "" }, number.unsigned_abs()),
        (_, Val::Uint(number)) => ("", *number),
        ('b', Val::Bool(flag)) => ("", u64::from(*flag)),
        ('x', _) => return bytes.map(hex::encode),
        ('X', _) => return bytes.map(hex::encode_upper),
        _ => return None,
    };
    Some(match letter {
        'b' => format!("{sign}{size:b}"),
        'o' => format!("{sign}{size:o}"),
        'x' => format!("{sign}{size:x}"),
        'X' => format!("{sign}{size:X}"),
        _ => format!("{sign}{size}"),
    })
}

/// For `%e`, Kubernetes takes the precision as a width.
fn double(letter: char, precision: usize, value: &Val<'_>) -> Option<String> {
    let is_named = matches!(value.as_str(), Some("NaN" | "Infinity" | "-Infinity"));
    let number = as_double(value).filter(|_| is_named || matches!(value, Val::Double(_)))?;
    let sign = if number < 0.0 { "-" } else { "" };
    let digits = match letter {
        _ if number.is_nan() => "NaN".into(),
        _ if number.is_infinite() => "∞".into(),
        'f' => grouped(&format!("{:.precision$}", number.abs())),
        _ => scientific(number.abs()),
    };
    let width = if letter == 'e' { precision } else { 0 };
    Some(format!("{:>width$}", format!("{sign}{digits}")))
}

fn grouped(digits: &str) -> String {
    let whole = digits.find('.').unwrap_or(digits.len());
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        if (1..whole).contains(&index) && (whole - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

fn scientific(number: f64) -> String {
    let written = format!("{number:.6e}");
    let (digits, exponent) = written.split_once('e').expect("Rust wrote it");
    let sign = if exponent.starts_with('-') { "⁻" } else { "" };
    let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    let raised: String =
        format!("{:0>2}", exponent.trim_start_matches('-')).chars().filter_map(raise).collect();
    format!("{digits}×10{sign}{raised}")
}
