//! The settings that admins change while Leasehold runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{names::RoleName, span::Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a request waits for an answer before it expires.
    pub request_expiry: Span,
    /// How long a released namespace stays frozen before it is deleted.
    pub release_grace: Span,
    /// ClusterRoles that an `access` request may ask for, besides `view`, `edit` and `admin`.
    pub offered_roles: Vec<RoleName>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { request_expiry: Span::days(14), release_grace: Span::days(7), offered_roles: Vec::new() }
    }
}

impl Settings {
    pub fn roles(&self) -> Vec<RoleName> {
        let offered = self.offered_roles.iter().filter(|role| !role.is_built_in()).cloned();
        [RoleName::view(), RoleName::edit(), RoleName::admin()].into_iter().chain(offered).collect()
    }
}
