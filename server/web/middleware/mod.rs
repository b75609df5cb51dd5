//! What every call passes through before its handler.

pub mod bearer;
pub mod database;
pub mod headers;
mod idempotency;
pub mod observe;
mod repeats;
pub mod session;
