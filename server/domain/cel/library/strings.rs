//! Strings. Positions count characters, not bytes.

use super::{Args, format};
use crate::domain::cel::{Fault, Val, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    StartsWith,
    EndsWith,
    Contains,
    CharAt,
    Substring,
    LowerAscii,
    UpperAscii,
    Trim,
    Replace,
    Split,
    Format,
    #[strum(serialize = "strings.quote")]
    Quote,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    Ok(match function {
        Function::StartsWith => Val::Bool(text.starts_with(args.text(1)?)),
        Function::EndsWith => Val::Bool(text.ends_with(args.text(1)?)),
        Function::Contains => Val::Bool(text.contains(args.text(1)?)),
        Function::CharAt => {
            let rest = &text[offset(text, args.int(1)?)?..];
            Val::text(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
        }
        Function::Substring => {
            let start = offset(text, args.int(1)?)?;
            let end = args.int_if_given(2)?.map_or(Ok(text.len()), |end| offset(text, end))?;
            Val::text(text.get(start..end).ok_or(Fault::because("invalid substring range"))?)
        }
        Function::LowerAscii => Val::text(&text.to_ascii_lowercase()),
        Function::UpperAscii => Val::text(&text.to_ascii_uppercase()),
        Function::Trim => Val::text(text.trim()),
        Function::Replace => {
            let (old, new, most) = (args.text(1)?, args.text(2)?, at_most(args, 3)?);
            let count = text.matches(old).take(most).count();
            args.run.charge(count.saturating_mul(new.len() + 1) / 16)?;
            Val::text(&text.replacen(old, new, most))
        }
        Function::Split => split(args)?,
        Function::Format => Val::text(&format::format(args.run, text, args.list(1)?)?),
        Function::Quote => Val::text(&quoted(text)),
    })
}

/// A last argument that limits a count. One below zero does not.
pub fn at_most(args: &Args<'_, '_>, index: usize) -> Result<usize, Fault> {
    Ok(args.int_if_given(index)?.and_then(|most| most.try_into().ok()).unwrap_or(usize::MAX))
}

/// The byte at which a character starts. The end of the text counts as one.
fn offset(text: &str, index: i64) -> Result<usize, Fault> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    let found = usize::try_from(index).ok().and_then(|index| starts.nth(index));
    found.ok_or_else(|| Fault::Other(format!("index out of range: {index}")))
}

fn split<'a>(args: &Args<'_, 'a>) -> Outcome<'a> {
    let (text, separator, most) = (args.text(0)?, args.text(1)?, at_most(args, 2)?);
    args.run.charge(text.matches(separator).take(most).count() * 2)?;
    if !separator.is_empty() {
        return Ok(Val::list(text.splitn(most, separator).map(Val::text)));
    }
    // Each character is a part, and the last part has the rest.
    let starts: Vec<_> = text.char_indices().map(|(start, _)| start).take(most).collect();
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    Ok(Val::list(starts.iter().zip(ends).map(|(start, end)| Val::text(&text[*start..end]))))
}

/// `indexOf`, or with `backwards` `lastIndexOf`.
pub fn index_of<'a>(args: &Args<'_, 'a>, backwards: bool) -> Outcome<'a> {
    let (text, part) = (args.text(0)?, args.text(1)?);
    let length = text.chars().count() as i64;
    let from = match args.int_if_given(2)? {
        Some(from) => from,
        None if !backwards => 0,
        None if part.is_empty() => length,
        None => (length - 1).max(0),
    };
    if part.is_empty() {
        return Ok(Val::Int(from));
    } else if from >= length {
        return Ok(Val::Int(-1));
    }
    let start = offset(text, from)?;
    let found = if backwards {
        text[..text.floor_char_boundary(start + part.len())].rfind(part)
    } else {
        text[start..].find(part).map(|found| start + found)
    };
    Ok(Val::Int(found.map_or(-1, |found| text[..found].chars().count() as i64)))
}

/// The letter that stands for it after a backslash.
pub fn escape_letter(character: char) -> Option<char> {
    "abfnrtv\\\"".chars().nth("\x07\x08\x0c\n\r\t\x0b\\\"".find(character)?)
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match escape_letter(character) {
            Some(letter) => quoted.extend(['\\', letter]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
