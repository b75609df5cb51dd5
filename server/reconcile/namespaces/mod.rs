//! Keeps each managed namespace as its latest revision says.

mod execute;
mod find;
pub mod freeze;
pub mod owner;
mod pass;
mod plan;
#[cfg(test)]
mod plan_tests;
pub mod queue;
mod revoke;
