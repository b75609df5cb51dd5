//! Reads why a cluster refused something, groups refusals by their cause, and works out what mends
//! each.

pub mod audit;
mod cause;
pub mod event;
mod explain;
mod kind;
pub mod need;
mod pod_security;
pub mod read;
mod record;
pub mod remedy;
pub mod setup;
mod workload;

pub use cause::{Amounts, Attempt, Cause};
pub use kind::{DenialKind, DenialState, Outcome, Source};
pub use record::{Record, Report, Sighting};
pub use workload::{Origin, Workload};

/// The most characters that are kept of a message, of the reason that it gives, and of a name in
/// it.
const LONGEST_MESSAGE: usize = 4000;
pub const LONGEST_REASON: usize = 800;
const LONGEST_NAME: usize = 320;
