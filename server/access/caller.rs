//! An authenticated caller, and the scope through which they read tenants' data.

use super::secrets;
use crate::{
    domain::{
        people::user::User,
        values::names::{TenantName, UserName},
    },
    error::{Error, Result},
    store::{self, Db, scope::Scope},
};

#[derive(Clone, Debug)]
pub struct Caller {
    pub user: User,
    /// They came with a read-only token.
    pub read_only: bool,
    /// The hash of their session, if they came with one.
    pub session: Option<Vec<u8>>,
    scope: Scope,
}

impl Caller {
    /// For a user whose credential has been checked.
    pub(super) async fn of(db: &mut Db, user: User) -> Result<Self> {
        let tenants = match &user.automation_for {
            Some(tenant) => vec![tenant.clone()],
            None => store::tenants::joined_by(db, &user.hats()).await?,
        };
        let scope = Scope::of_caller(&user, tenants);
        Ok(Self { user, read_only: false, session: None, scope })
    }

    pub async fn by_token(db: &mut Db, token: &str) -> Result<Self> {
        let bearer = store::credentials::token_bearer(db, &secrets::hash(token)).await?;
        let bearer =
            bearer.ok_or(Error::Unauthorized("This token is unknown, expired or revoked."))?;
        Ok(Self { read_only: bearer.read_only, ..Self::of(db, bearer.user).await? })
    }

    pub async fn by_session(db: &mut Db, cookie: &str) -> Result<Self> {
        let hash = secrets::hash(cookie);
        let user = store::credentials::session_user(db, &hash).await?;
        let user = user.ok_or(Error::Unauthorized("Your session has ended. Sign in again."))?;
        Ok(Self { session: Some(hash), ..Self::of(db, user).await? })
    }

    pub fn name(&self) -> &UserName {
        &self.user.name
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn is_admin(&self) -> bool {
        self.user.admin
    }

    /// An admin or an auditor.
    pub fn oversees(&self) -> bool {
        self.scope.everything()
    }

    /// An owner of the tenant, or an admin.
    pub fn governs(&self, tenant: &TenantName) -> bool {
        self.is_admin() || self.user.owns.contains(tenant)
    }

    /// An owner or member of the tenant, or an admin.
    pub fn acts_for(&self, tenant: &TenantName) -> bool {
        self.is_admin() || self.scope.tenants().contains(tenant)
    }

    pub fn must_be_admin(&self) -> Result<()> {
        require(self.is_admin(), "an admin")
    }

    pub fn must_oversee(&self) -> Result<()> {
        require(self.oversees(), "an admin or an auditor")
    }

    pub fn must_govern(&self, tenant: &TenantName) -> Result<()> {
        require(self.governs(tenant), "an owner of the tenant or an admin")
    }

    pub fn must_act_for(&self, tenant: &TenantName) -> Result<()> {
        require(self.acts_for(tenant), "a member of the tenant or an admin")
    }
}

fn require(allowed: bool, who: &str) -> Result<()> {
    if allowed { Ok(()) } else { Err(Error::forbidden(format!("Only {who} can do this."))) }
}
