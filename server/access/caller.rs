//! An authenticated caller, and the scope through which they read tenants' data.

use chrono::TimeDelta;

use super::secrets;
use crate::{
    domain::{
        people::user::User,
        values::{
            etag::{Editable, Expectation},
            names::{ClusterName, TenantName, UserName},
            span::Span,
        },
    },
    error::{Error, Result},
    store::{
        self, Db,
        credentials::{TokenLife, ValidToken},
        scope::Scope,
    },
};

/// How long an API token lasts unless its maker says otherwise.
pub(crate) const TOKEN_LIFETIME: Span = Span::days(90);

#[derive(Clone, Debug)]
pub struct Caller {
    pub user: User,
    /// They came with a read-only token.
    pub read_only: bool,
    /// The hash of their session, if they came with one.
    pub session: Option<Vec<u8>>,
    token: Option<TokenLife>,
    scope: Scope,
    expectation: Expectation,
}

impl Caller {
    /// For a user whose credential has been checked.
    pub(super) async fn of(db: &mut Db, user: User) -> Result<Self> {
        let tenants = match &user.automation_for {
            Some(tenant) => vec![tenant.clone()],
            None => store::tenants::joined_by(db, &user.hats()).await?,
        };
        let scope = Scope::of_caller(&user, tenants);
        let expectation = Expectation::None;
        Ok(Self { user, read_only: false, session: None, token: None, scope, expectation })
    }

    pub async fn by_token(db: &mut Db, token: &str) -> Result<Self> {
        Self::by_hash(db, &secrets::hash(token)).await
    }

    /// Also returns the one cluster that the token is for.
    pub(crate) async fn by_gateway_token(db: &mut Db, token: &str) -> Result<(Self, ClusterName)> {
        const ENDED: &str = "This credential is unknown, expired or revoked. Run `leasehold \
            login`, or get a new kubeconfig.";
        let caller = match Self::by_hash(db, &secrets::gateway_hash(token)).await {
            Err(Error::Unauthorized(_)) => Err(Error::Unauthorized(ENDED)),
            other => other,
        }?;
        let id = caller.token.expect("they came with one").id;
        let cluster = store::gateway::cluster_of_token(db, id).await?;
        Ok((caller, cluster.ok_or(Error::Unauthorized(ENDED))?))
    }

    async fn by_hash(db: &mut Db, hash: &[u8]) -> Result<Self> {
        let found = store::credentials::valid_token(db, hash).await?;
        let ValidToken { bearer, life } =
            found.ok_or(Error::Unauthorized("This token is unknown, expired or revoked."))?;
        let caller = Self::of(db, bearer.user).await?;
        Ok(Self { read_only: bearer.read_only, token: Some(life), ..caller })
    }

    pub async fn by_session(db: &mut Db, cookie: &str) -> Result<Self> {
        Self::by_session_hash(db, secrets::hash(cookie)).await
    }

    pub(crate) async fn by_session_hash(db: &mut Db, hash: Vec<u8>) -> Result<Self> {
        let user = store::credentials::session_user(db, &hash).await?;
        let user = user.ok_or(Error::Unauthorized("Your session has ended. Sign in again."))?;
        Ok(Self { session: Some(hash), ..Self::of(db, user).await? })
    }

    /// The caller as `apply` and its export see them: a pipeline may there do what an admin may.
    pub(crate) fn for_files(&self) -> Self {
        if !self.user.is_pipeline() {
            return self.clone();
        }
        let user = User { admin: true, ..self.user.clone() };
        Self { scope: Scope::of_caller(&user, Vec::new()), user, ..self.clone() }
    }

    /// The caller as an owner of their tenant, to take back what their own files asked for.
    pub(crate) fn for_pruning_in(&self, tenant: &TenantName) -> Self {
        let mut caller = self.clone();
        caller.user.owns.extend(self.acts_for(tenant).then(|| tenant.clone()));
        caller
    }

    /// The caller as they change one thing that they have read before.
    pub(crate) fn expecting(&self, expectation: Expectation) -> Self {
        Self { expectation, ..self.clone() }
    }

    /// To be called under the lock that keeps others from changing `stored`.
    pub(crate) fn must_have_seen(&self, stored: Option<&impl Editable>) -> Result<()> {
        self.expectation.check(stored)
    }

    pub fn name(&self) -> &UserName {
        &self.user.name
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The token that they came with, which bounds the credentials that they make.
    pub(crate) fn token(&self) -> Option<TokenLife> {
        self.token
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

    /// For a credential that has no end, and so cannot be cut to the caller's token. A token whose
    /// maker shortened its life makes none. One of the usual life must: it is all that a script
    /// which sets a site up has.
    pub(crate) fn must_be_able_to_make_lasting(&self, credential: &str) -> Result<()> {
        let Some(token) = self.token else { return Ok(()) };
        // Its start is by the database's clock, and its end by the server's.
        let usual_end = TOKEN_LIFETIME.after(token.created_at) - TimeDelta::minutes(30);
        if token.expires_at < usual_end {
            return Err(Error::forbidden(format!(
                "A token that lasts less than {TOKEN_LIFETIME} cannot make {credential}, which \
                 would outlive it. Use the dashboard."
            )));
        }
        Ok(())
    }

    pub fn must_act_for(&self, tenant: &TenantName) -> Result<()> {
        require(self.acts_for(tenant), "a member of the tenant or an admin")
    }
}

fn require(allowed: bool, who: &str) -> Result<()> {
    if allowed { Ok(()) } else { Err(Error::forbidden(format!("Only {who} can do this."))) }
}
