//! What a request about an operator's installation would change, before it is signed.

use super::Terms;
use crate::domain::{DateTime, operators::catalogue::Installed};

pub(crate) struct InstallChange {
    /// All but the digest.
    pub terms: Terms,
    /// What the cluster should have afterwards. None removes the operator.
    pub wanted: Option<Installed>,
    /// When the wanted version was uploaded. It tells two uploads that had the same number.
    pub uploaded_at: Option<DateTime>,
    /// The cluster already has what is wanted.
    pub idle: bool,
}
