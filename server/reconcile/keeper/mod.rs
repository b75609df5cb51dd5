//! The one way in which the objects of namespaces and operators are written, repaired and removed.

mod leftovers;
mod owner;
mod step;
mod write;

pub use owner::{Claim, Owner};
pub use write::{Due, Keeper};
