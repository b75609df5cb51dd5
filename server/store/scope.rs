//! The part of the tenants' data that one caller may read.

use crate::domain::{
    people::{subject::Hat, user::User},
    values::names::TenantName,
};

/// What may be read. Wherever the store reads tenants' data, it asks for one.
#[derive(Clone, Debug)]
pub struct Scope {
    everything: bool,
    tenants: Vec<TenantName>,
    owned: Vec<TenantName>,
    hats: Vec<Hat>,
}

impl Scope {
    /// For Leasehold's own work, and for what a use case needs once it has authorised its caller.
    pub(crate) const SYSTEM: &'static Self =
        &Self { everything: true, tenants: Vec::new(), owned: Vec::new(), hats: Vec::new() };

    /// Only `access` calls this, once it has checked the user's credential. A test sees to that.
    pub(crate) fn of_caller(user: &User, tenants: Vec<TenantName>) -> Self {
        Self {
            everything: user.admin || user.auditor,
            tenants,
            owned: user.owns.clone(),
            hats: user.hats(),
        }
    }

    pub fn everything(&self) -> bool {
        self.everything
    }

    /// The tenants that the caller belongs to.
    pub fn tenants(&self) -> &[TenantName] {
        &self.tenants
    }

    pub fn owned(&self) -> &[TenantName] {
        &self.owned
    }

    pub fn hats(&self) -> &[Hat] {
        &self.hats
    }
}
