//! Denials: writing, reading and following them, and what keeps a source from being counted twice.

pub mod counted;
pub mod feeds;
pub mod follow;
mod read;
pub mod trends;
pub mod write;

pub use read::{Denial, DenialFilter, get, list, of_accounts};
pub use write::link;
