//! Ends a person's access, hands over what they owned, and says what survives.

mod report;
mod survivors;

pub use report::Offboarding;
pub(crate) use report::{OffboardingReport, OffboardingState};
use serde::Deserialize;
use serde_json::json;
pub use survivors::Survivor;
use utoipa::ToSchema;

use super::{
    App,
    account::made,
    requests::{self, RequestFilter},
    tenants, users,
};
use crate::{
    access::{Caller, Scope},
    domain::{
        people::{
            subject::{Hat, Subject},
            user::User,
        },
        tenancy::tenant::{NewTenant, Tenant},
        values::names::UserName,
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

/// Of the access that survives, in one entry of the audit trail.
const MOST_RECORDED: usize = 1000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    /// Takes over the tenants that the person owns. Required where they are the only owner.
    pub successor: Option<UserName>,
}

pub async fn preview(app: &App, caller: &Caller, name: &UserName) -> Result<Offboarding> {
    Ok(status(app, caller, name).await?.offboarding)
}

pub async fn offboard(
    app: &App,
    caller: &Caller,
    name: &UserName,
    handover: Handover,
) -> Result<Offboarding> {
    Ok(start(app, caller, name, handover).await?.offboarding)
}

/// What offboarding would do, or how far it has come.
pub(crate) async fn status(
    app: &App,
    caller: &Caller,
    name: &UserName,
) -> Result<OffboardingReport> {
    let db = &mut *app.db().await?;
    let user = users::find(db, caller, name).await?;
    caller.must_oversee()?;
    report::about(db, &user).await
}

/// Ends everything in Leasehold at once. The clusters follow, which [`status`] shows.
pub(crate) async fn start(
    app: &App,
    caller: &Caller,
    name: &UserName,
    Handover { successor }: Handover,
) -> Result<OffboardingReport> {
    let mut tx = app.begin().await?;
    users::find(&mut tx, caller, name).await?;
    caller.must_be_admin()?;
    store::locks::all_tenants(&mut tx).await?;
    let user = users::find(&mut tx, caller, name).await?;
    if let Some(successor) = &successor {
        check_successor(&mut tx, name, successor).await?;
    }
    let disabled = User { disabled: true, ..user.clone() };
    users::save(&mut tx, caller, &user, &disabled).await?;
    // `save` leaves alone the tokens of a person who was disabled already.
    made::end_automation_tokens(&mut tx, caller.name(), name).await?;
    for tenant in store::tenants::joined_by(&mut tx, &[Hat::user(name)]).await? {
        let before = tenants::find(&mut tx, Scope::SYSTEM, &tenant).await?;
        let after = handed_over(&before, name, successor.as_ref())?;
        tenants::change(&mut tx, caller, &before, after).await?;
    }
    let report = report::about(&mut tx, &disabled).await?;
    let survivors = &report.offboarding.survives;
    let sentences: Vec<_> = survivors.iter().take(MOST_RECORDED).map(|it| &it.text).collect();
    let summary = json!({
        "successor": successor,
        "handed_over": user.owns,
        "survives": survivors.len(),
        "survivors": sentences,
    });
    audit::record(caller.name(), "user.offboarded", name).after(&summary).write(&mut tx).await?;
    tx.commit().await?;
    // The person may have been awaited by a request of any tenant.
    requests::refresh(app, RequestFilter::default()).await;
    Ok(report)
}

async fn check_successor(db: &mut Db, leaver: &UserName, successor: &UserName) -> Result<()> {
    let account = store::users::get(db, successor).await?;
    let is_active_person = account.is_some_and(|account| account.can_approve());
    if successor == leaver || !is_active_person {
        return Err(Error::invalid("successor", "Name another person whose account is active."));
    }
    Ok(())
}

/// The tenant without `leaver`, and with `successor` as an owner if `leaver` was one.
fn handed_over(tenant: &Tenant, leaver: &UserName, successor: Option<&UserName>) -> Result<Tenant> {
    let mut after = NewTenant::from(tenant.clone());
    after.members.retain(|member| *member != Subject::user(leaver));
    if tenant.owners.contains(leaver) {
        after.owners.retain(|owner| owner != leaver);
        after.owners.extend(successor.cloned());
        if after.owners.iter().all(|owner| tenant.disabled.contains(owner)) {
            return Err(Error::invalid(
                "successor",
                format!("{leaver} is the only owner of {}. Name who takes it over.", tenant.name),
            ));
        }
    }
    Tenant::new(after)
}
