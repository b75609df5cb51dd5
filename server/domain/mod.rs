//! Leasehold's rules as plain functions: no I/O and no clock.

pub mod admission;
pub mod adoption;
pub mod budget;
pub mod bundles;
pub mod catalogue;
pub mod cel;
pub mod channel;
pub mod clusters;
pub mod crds;
pub mod declared;
pub mod delivery;
pub mod denials;
pub mod identity;
pub mod input;
mod instant;
pub mod labels;
pub mod manifest;
pub mod names;
pub mod notice;
pub mod operators;
pub mod profile;
pub mod quantity;
pub mod rbac;
pub mod requests;
pub mod resources;
pub mod settings;
pub mod severity;
pub mod span;
pub mod spreadsheet;
pub mod subject;
pub mod tenant;
pub mod usage;
pub mod user;
pub mod yaml;

pub use instant::Instant;

pub type DateTime = chrono::DateTime<chrono::Utc>;

/// A moment as people read it.
pub fn moment(time: &DateTime) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// Joins items with commas.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Cuts text from outside down to `limit` characters, and drops what Postgres cannot store.
pub fn clipped(text: &str, limit: usize) -> String {
    text.chars().filter(|c| *c != '\0').take(limit).collect()
}
