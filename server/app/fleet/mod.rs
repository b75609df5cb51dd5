//! The clusters together: how they stand, and pausing, resuming and removing one.

mod overview;
mod pausing;
mod removal;
mod revoking;

pub use overview::{Commitment, FleetEntry, health, overview};
pub use pausing::{pause, resume};
pub use removal::{Removal, remove};

pub use crate::store::fleet::Health;
