//! Who is calling, and what they may do.

mod caller;
pub mod certificates;
pub mod oidc;
pub mod passwords;
mod sealing;
pub mod secrets;
pub(crate) mod shares;

pub use caller::Caller;
pub(crate) use caller::TOKEN_LIFETIME;
pub use sealing::SecretKey;

pub use crate::store::scope::Scope;
