//! Leasehold's rules as plain functions: no I/O and no clock.

pub mod admission;
pub mod bundles;
pub(crate) mod calls;
pub mod cel;
pub mod clusters;
pub mod crds;
pub mod denials;
pub(crate) mod editable;
pub(crate) mod formats;
pub mod manifest;
pub(crate) mod metering;
pub mod network;
pub(crate) mod notices;
pub mod operators;
pub(crate) mod people;
pub(crate) mod quota;
pub mod rbac;
pub mod requests;
pub(crate) mod suggestions;
pub(crate) mod tenancy;
pub(crate) mod values;

// The paths by which other crates know these modules.
pub use formats::{input, spreadsheet, yaml};
pub use notices::{channel, delivery, notice};
pub use operators::catalogue;
pub use people::{identity, subject, user};
pub use quota::{budget, quantity, resources, usage};
pub use tenancy::{adoption, declared, privileges, profile, settings, tenant};
pub use values::{instant::Instant, labels, names, severity, span};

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
