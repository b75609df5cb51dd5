//! Amounts of resources: what a namespace may use, what it does use, and a tenant's budget.

pub mod budget;
pub mod quantity;
pub mod resources;
pub mod usage;
