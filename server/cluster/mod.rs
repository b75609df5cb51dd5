//! Kubernetes calls only: discover, apply, watch.

pub mod account;
mod admission;
mod client;
mod discover;
mod located;
mod objects;
mod provided;
pub(crate) mod survey;
mod trusted;
pub(crate) mod upstream;
mod watch;
mod workloads;

pub use admission::DryRun;
pub use client::{Client, Fault, Kind, kinds};
pub(crate) use client::{Resource, config_of, unusable};
pub use located::Collection;
pub(crate) use provided::{Discovered, Trial};
pub(crate) use trusted::own_config;
pub use watch::Seen;
pub(crate) use watch::{LONGEST_WATCH, Selection};
pub use workloads::Lineage;
