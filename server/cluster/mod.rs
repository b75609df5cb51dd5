//! Kubernetes calls only: discover, apply, watch.

pub mod account;
mod admission;
mod client;
mod discover;
mod located;
mod objects;
mod survey;
mod trusted;
mod watch;
mod workloads;

pub use admission::DryRun;
pub use client::{Client, Fault, Kind, kinds};
pub use located::Collection;
pub(crate) use watch::LONGEST_WATCH;
pub use watch::Seen;
pub use workloads::Lineage;
