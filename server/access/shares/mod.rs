//! Shares out what is scarce among callers: places, bytes, and the threads for heavy work.

pub mod call;
pub mod heavy;
mod ledger;
mod party;
mod queue;
#[cfg(test)]
mod tests;

pub use ledger::Share;
pub use party::{Key, Party};
pub use queue::{Busy, Lease, Queue};
