//! Accounts, their identities at a provider, and the subjects that rights are given to.

pub mod identity;
pub mod subject;
pub mod user;
