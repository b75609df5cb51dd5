//! Tells one saved state of something editable from another, so that no save undoes one unseen.

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// Without the quotes that it has in a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ETag(pub String);

impl ETag {
    pub fn of(fields: &impl Serialize) -> Self {
        let mut fields = json!(fields);
        // Postgres returns the keys of an object in an order of its own.
        fields.sort_all_objects();
        Self(hex::encode(&Sha256::digest(fields.to_string())[..12]))
    }
}

/// Something that an editor or a PUT replaces.
pub trait Editable {
    /// Covers the fields that an edit can set, and nothing that changes by itself.
    fn etag(&self) -> ETag;
}

/// What a caller believes is stored.
#[derive(Clone, Debug, Default)]
pub enum Expectation {
    #[default]
    None,
    Exists,
    OneOf(Vec<ETag>),
}

impl Expectation {
    pub fn check(&self, stored: Option<&impl Editable>) -> Result<()> {
        let holds = match self {
            Self::None => true,
            Self::Exists => stored.is_some(),
            Self::OneOf(tags) => stored.is_some_and(|stored| tags.contains(&stored.etag())),
        };
        if holds { Ok(()) } else { Err(Error::stale()) }
    }
}
