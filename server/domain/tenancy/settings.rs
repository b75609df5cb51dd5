//! The settings that admins change while Leasehold runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::values::{names::RoleName, span::Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a request waits for an answer before it expires.
    pub request_expiry: Span,
    /// How long a released namespace stays frozen before it is deleted.
    pub release_grace: Span,
    /// ClusterRoles that an `access` request may ask for, besides `view`, `edit` and `admin`.
    pub offered_roles: Vec<RoleName>,
    /// How long a denial is kept after it was last heard of.
    pub denial_retention: Span,
    /// The most denials that are kept for one tenant, and for what lies outside all tenants on one
    /// cluster.
    pub denials_per_tenant: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            request_expiry: Span::days(14),
            release_grace: Span::days(7),
            offered_roles: Vec::new(),
            denial_retention: Span::days(30),
            denials_per_tenant: 1000,
        }
    }
}

impl Settings {
    pub fn roles(&self) -> Vec<RoleName> {
        let offered = self.offered_roles.iter().filter(|role| !role.is_built_in()).cloned();
        [RoleName::view(), RoleName::edit(), RoleName::admin()].into_iter().chain(offered).collect()
    }
}
