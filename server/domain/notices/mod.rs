//! What Leasehold tells people, through which channels, and how a delivery went.

pub mod channel;
pub mod delivery;
pub mod notice;
