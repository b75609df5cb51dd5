//! Keeps the objects and copies that profiles put into namespaces.
//!
//! Leasehold's own role names none of their kinds. It writes them as a user whose ClusterRole it
//! keeps to what the cluster's namespaces hold at present.

mod copy;
mod follow;
mod owner;
mod supply;
mod upkeep;
mod watch;

pub use supply::supply;
pub use upkeep::run;
