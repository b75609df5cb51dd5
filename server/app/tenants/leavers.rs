//! What ends for the people who leave a tenant, or stop owning it.

use crate::{
    access::Caller,
    app::{account::made, namespaces, requests},
    domain::{
        people::{subject::SubjectKind, user::User},
        tenancy::tenant::Tenant,
        values::names::{TenantName, UserName},
    },
    error::Result,
    store::{self, Db},
};

pub(super) struct Ended {
    /// What became of the credentials that former owners made.
    pub warnings: Vec<String>,
    pub signed_out: Vec<UserName>,
}

/// Brings bindings, requests and credentials in line with `after`, which is stored.
pub(super) async fn follow(
    db: &mut Db,
    caller: &Caller,
    before: &Tenant,
    after: &Tenant,
) -> Result<Ended> {
    let tenant = &after.name;
    let leavers = before.leavers(after);
    let cause = if before.guardrail_params == after.guardrail_params {
        "The tenant's people changed"
    } else {
        "The tenant's params for guardrails changed"
    };
    namespaces::follow_team(db, tenant, &leavers, caller.name(), cause).await?;
    requests::void_for_leavers(db, tenant, &leavers).await?;

    let mut warnings = Vec::new();
    for former_owner in before.owners.iter().filter(|owner| !after.owners.contains(owner)) {
        warnings.extend(made::service_account_tokens(db, former_owner, Some(tenant)).await?);
        warnings.extend(made::end_automation_tokens(db, caller.name(), former_owner).await?);
    }

    let users = leavers.into_iter().filter(|leaver| leaver.kind == SubjectKind::User);
    let names: Vec<_> = users.map(|leaver| leaver.name).collect();
    let mut signed_out = Vec::new();
    for leaver in store::users::named(db, &names).await? {
        if is_signed_out(db, caller, &leaver, tenant).await? {
            store::credentials::end_sessions_and_tokens(db, &leaver.name).await?;
            signed_out.push(leaver.name);
        }
    }
    Ok(Ended { warnings, signed_out })
}

/// Sessions and tokens are the whole account's, and an owner can add and remove anyone. So an
/// owner's removal ends them only where they served this tenant alone. The tenant closes to the
/// leaver either way, since each call reads their roles afresh.
async fn is_signed_out(
    db: &mut Db,
    caller: &Caller,
    leaver: &User,
    tenant: &TenantName,
) -> Result<bool> {
    if leaver.name == *caller.name() {
        return Ok(false);
    }
    if caller.is_admin() {
        return Ok(true);
    }
    if leaver.admin || leaver.auditor || !leaver.groups.is_empty() {
        return Ok(false);
    }
    Ok(store::users::leaving::worked_only_for(db, &leaver.name, tenant).await?)
}
