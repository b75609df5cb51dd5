//! Reads the body of a form, within limits on what its fields become.

use crate::web::{
    admission::Fault,
    extract::{self, Pairs},
};

/// The largest real form, the inbox with every request ticked, has just over 500.
const MOST_FIELDS: usize = 2000;
/// A field's lines or words may each become a value.
const MOST_WORDS: usize = 30_000;
/// These are handed on whole, to a reader that has limits of its own.
const DOCUMENTS: [&str; 6] = ["manifest", "text", "object", "kubeconfig", "policy", "params"];

pub fn read_fields(body: &[u8]) -> Result<Pairs, Fault> {
    if memchr::memchr_iter(b'&', body).count() >= MOST_FIELDS {
        return Err(Fault::TooMany { limit: MOST_FIELDS, what: "fields" });
    }
    let pairs = extract::pairs(body)?;
    let lists = pairs.iter().filter(|(name, _)| !DOCUMENTS.contains(&name.as_str()));
    let words = lists.flat_map(|(_, value)| value.split(|c: char| c == ',' || c.is_whitespace()));
    if words.filter(|word| !word.is_empty()).count() > MOST_WORDS {
        return Err(Fault::TooMany { limit: MOST_WORDS, what: "words" });
    }
    Ok(pairs)
}
