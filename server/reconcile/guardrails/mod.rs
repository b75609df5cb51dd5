//! Keeps a cluster's policies and webhook configurations as its namespaces need them, and checks
//! that they bite.

mod install;
mod objects;
pub mod pass;
