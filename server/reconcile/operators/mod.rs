//! Keeps each installed operator as it was approved, watching exactly the namespaces in which it is
//! bound.

mod confirm;
mod execute;
mod owner;
pub mod pass;
mod plan;
mod pods;
pub mod queue;
