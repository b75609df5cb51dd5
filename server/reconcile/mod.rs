//! Keeps each cluster as its stored revisions say, and records what it reports.

mod context;
mod denials;
mod guardrails;
mod history;
mod keeper;
mod leader;
pub(crate) mod metrics;
mod namespaces;
mod observe;
mod operators;
mod probe;
mod retry;
mod sightings;
mod stuck;
mod supervisor;

pub use supervisor::run;
