//! The clusters together: how they stand, and pausing, resuming and removing one.

mod leaders;
mod overview;
mod pausing;
mod removal;
mod revoking;

pub(crate) use leaders::{FleetView, explain_wait, overview_with_leaders, unled};
pub use overview::{Commitment, FleetEntry, health, overview};
pub use pausing::{pause, resume};
pub use removal::{Removal, remove};

pub use crate::store::fleet::Health;
pub(crate) use overview::{LostSource, lost_sources};
