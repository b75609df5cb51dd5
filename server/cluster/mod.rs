//! Kubernetes calls only: discover, apply, watch.

pub mod account;
mod admission;
mod client;
mod discover;
mod located;
mod objects;
mod provided;
mod survey;
mod trusted;
mod watch;
mod workloads;

pub use admission::DryRun;
pub(crate) use client::Resource;
pub use client::{Client, Fault, Kind, kinds};
pub use located::Collection;
pub(crate) use provided::{Discovered, Trial};
pub use watch::Seen;
pub(crate) use watch::{LONGEST_WATCH, Selection};
pub use workloads::Lineage;
