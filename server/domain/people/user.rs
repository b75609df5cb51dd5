//! A person's account, or an automation account of a tenant.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{
    DateTime,
    people::subject::Hat,
    values::names::{Email, GroupName, TenantName, UserName},
};

pub const MOST_GROUPS: usize = 200;

#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct User {
    pub name: UserName,
    pub email: Option<Email>,
    pub groups: Vec<GroupName>,
    pub admin: bool,
    /// May read everything.
    pub auditor: bool,
    pub disabled: bool,
    /// Signs in with a password.
    pub local: bool,
    /// For an automation account: the only tenant that it can act for.
    pub automation_for: Option<TenantName>,
    /// The tenants that they own.
    pub owns: Vec<TenantName>,
    pub created_by: UserName,
    pub created_at: DateTime,
}

impl User {
    pub fn hats(&self) -> Vec<Hat> {
        let groups = self.groups.iter().map(|group| Hat::group(group));
        let roles = self.owns.iter().map(Hat::owner).chain(self.admin.then(Hat::admin));
        std::iter::once(Hat::user(&self.name)).chain(groups).chain(roles).collect()
    }

    /// The account of a platform's pipeline, which may do from files what an admin may.
    pub(crate) fn is_pipeline(&self) -> bool {
        self.automation_for == Some(TenantName::platform())
    }

    /// Only people approve: whoever holds an automation account's token could otherwise count
    /// twice.
    pub fn can_approve(&self) -> bool {
        !self.disabled && self.automation_for.is_none()
    }
}
