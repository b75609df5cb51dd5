//! Kubernetes calls only: discover, apply, watch.

pub mod account;
mod admission;
mod client;
pub(crate) mod cloud;
mod collection;
mod contact;
mod discover;
mod fault;
mod kind;
mod kubeconfig;
mod located;
mod metering;
mod objects;
mod provided;
mod proxy;
mod stand_in;
pub(crate) mod survey;
pub(crate) mod upstream;
mod watch;
mod watched;
mod workloads;

pub use admission::DryRun;
pub use client::Client;
pub use collection::Collection;
pub(crate) use collection::on_version_of;
pub use fault::Fault;
pub(crate) use kind::Resource;
pub use kind::{Kind, kinds};
pub(crate) use kubeconfig::{config_of, own_config};
pub(crate) use metering::Rooms;
pub(crate) use provided::{Discovered, Trial};
pub use watch::Seen;
pub(crate) use watch::{LONGEST_WATCH, Selection};
pub use workloads::Lineage;
