//! Small checked types that every subject shares, such as names and durations.

pub(crate) mod etag;
pub(super) mod instant;
pub mod labels;
pub mod names;
pub mod severity;
pub mod span;
pub(crate) mod visible;
