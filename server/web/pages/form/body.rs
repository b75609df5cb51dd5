//! Reads the body of a form, within limits on what its fields become.

use super::values::words;
use crate::{
    error::FieldError,
    web::{admission::Fault, extract::Pairs},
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
    let pairs: Pairs = url::form_urlencoded::parse(body).into_owned().collect();
    let lists = pairs.iter().filter(|(name, _)| !DOCUMENTS.contains(&name.as_str()));
    if lists.flat_map(|(_, value)| words(value)).count() > MOST_WORDS {
        return Err(Fault::TooMany { limit: MOST_WORDS, what: "words" });
    }
    Ok(pairs)
}

/// Empties each input that holds a NUL, which Postgres cannot store, and returns their faults.
pub fn without_nul(pairs: &mut Pairs) -> Vec<FieldError> {
    const NOT_TEXT: &str = "This is not text: it holds a NUL character. Unpack a compressed file.";
    pairs.retain(|(name, _)| !name.contains('\0'));
    let mut faults = Vec::new();
    for (name, value) in pairs.iter_mut().filter(|(_, value)| value.contains('\0')) {
        value.clear();
        faults.push(FieldError::new(name.as_str(), NOT_TEXT));
    }
    faults
}
