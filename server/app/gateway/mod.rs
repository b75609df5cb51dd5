//! The use cases behind the gateway: its certificate, its credentials, who a caller is, and what
//! is recorded of their calls.

mod credentials;
mod entrance;
mod records;
mod standing;
mod visits;

pub use credentials::{GatewayCredential, NewCredential, issue};
pub use entrance::{CertificateFiles, Entrance, address, keep_certificate, renew_certificate};
pub use records::{Shell, file_refusal, record_shell};
pub use standing::{Losses, Standing, standing};
pub use visits::Visits;
