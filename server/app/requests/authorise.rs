//! Holds a request's author to its policy: when they ask, and again when it is approved.

use crate::{
    access::Caller,
    app::tenants,
    domain::{people::user::User, requests::Target, values::names::TenantName},
    error::Result,
    store::{self, Db},
};

pub async fn may_ask(db: &mut Db, caller: &Caller, target: Target<'_>) -> Result<()> {
    let tenant = target.existing_tenant();
    if let Some(tenant) = tenant {
        // A tenant that the caller may not see is not found, rather than forbidden.
        tenants::find(db, caller.scope(), tenant).await?;
    }
    let member = tenant.is_some_and(|tenant| caller.acts_for(tenant));
    target.rules().askers.check(&caller.user, tenant, member)
}

/// Whether `author` could make the same request today.
pub async fn may_still_ask(db: &mut Db, author: &User, target: Target<'_>) -> Result<bool> {
    let tenant = target.existing_tenant();
    let member = match tenant {
        Some(tenant) => acts_for(db, author, tenant).await?,
        None => false,
    };
    Ok(target.rules().askers.check(author, tenant, member).is_ok())
}

async fn acts_for(db: &mut Db, user: &User, tenant: &TenantName) -> Result<bool> {
    if user.admin || user.owns.contains(tenant) || user.automation_for.as_ref() == Some(tenant) {
        return Ok(true);
    }
    let joined = store::tenants::joined_by(db, &user.hats()).await?;
    Ok(joined.contains(tenant))
}
