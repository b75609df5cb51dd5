//! Holds a request's author to its policy: when they ask, and again when it is approved.

use super::evaluation::Inputs;
use crate::{
    access::{Caller, Scope},
    app::tenants,
    domain::{
        people::user::User,
        requests::{Askers, Source, Target},
        values::names::TenantName,
    },
    error::Result,
    store::{self, Db},
};

pub async fn may_ask(db: &mut Db, caller: &Caller, inputs: Inputs<'_>) -> Result<()> {
    let tenant = inputs.target.existing_tenant();
    if let Some(tenant) = tenant.filter(|tenant| !inputs.assumed.tenants.contains_key(tenant)) {
        // A tenant that the caller may not see is not found, rather than forbidden.
        tenants::find(db, caller.scope(), tenant).await?;
    }
    let member = tenant.is_some_and(|tenant| caller.acts_for(tenant));
    askers(db, inputs).await?.check(&caller.user, tenant, member)
}

/// Whether `author` could make the same request today.
pub async fn may_still_ask(db: &mut Db, author: &User, inputs: Inputs<'_>) -> Result<bool> {
    if author.is_pipeline() {
        return Ok(!author.disabled);
    }
    let tenant = inputs.target.existing_tenant();
    let member = match tenant {
        Some(tenant) => acts_for(db, author, tenant).await?,
        None => false,
    };
    Ok(askers(db, inputs).await?.check(author, tenant, member).is_ok())
}

/// A member may ask what only owners may, of their own preview. Whoever made a namespace from a
/// file may too when it leaves the file, since an owner must then agree.
async fn askers<'a>(db: &mut Db, inputs: Inputs<'a>) -> Result<Askers<'a>> {
    let askers = inputs.target.rules().askers;
    let (Askers::Owners, Target::Namespace(place, _)) = (askers, inputs.target) else {
        return Ok(askers);
    };
    let record = store::namespaces::get(db, Scope::SYSTEM, place.cluster, place.namespace).await?;
    let is_maker = record.is_some_and(|record| record.life.is_made_by(inputs.author));
    Ok(if is_maker || inputs.source == Source::Prune { Askers::Members } else { askers })
}

async fn acts_for(db: &mut Db, user: &User, tenant: &TenantName) -> Result<bool> {
    if user.admin || user.owns.contains(tenant) || user.automation_for.as_ref() == Some(tenant) {
        return Ok(true);
    }
    let joined = store::tenants::joined_by(db, &user.hats()).await?;
    Ok(joined.contains(tenant))
}
