//! Ends a person's access, hands over what they owned, and says what survives.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Paging, namespaces, requests, tenants, users};
use crate::{
    access::{Caller, Scope},
    domain::{
        bundles::Origin,
        people::{
            subject::{Hat, Subject},
            user::User,
        },
        tenancy::tenant::NewTenant,
        values::names::{TenantName, UserName},
    },
    error::{Error, Result},
    store::{
        self, Db,
        access_review::{self, AccessFilter, Holding},
        audit,
    },
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    /// Takes over the tenants that the person owns. Required where they are the only owner.
    pub successor: Option<UserName>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Offboarding {
    pub user: UserName,
    /// The tenants that they own, or owned until now.
    pub owns: Vec<TenantName>,
    /// Access that Leasehold cannot end by itself.
    pub survives: Vec<Survivor>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Survivor {
    /// What survives, and what to do about it.
    pub text: String,
    pub holding: Option<Holding>,
}

pub async fn preview(app: &App, caller: &Caller, name: &UserName) -> Result<Offboarding> {
    let db = &mut *app.db().await?;
    let user = users::find(db, caller, name).await?;
    caller.must_oversee()?;
    report(db, &user).await
}

pub async fn offboard(
    app: &App,
    caller: &Caller,
    name: &UserName,
    handover: Handover,
) -> Result<Offboarding> {
    let mut tx = app.begin().await?;
    users::find(&mut tx, caller, name).await?;
    caller.must_be_admin()?;
    store::locks::all_tenants(&mut tx).await?;
    let user = users::find(&mut tx, caller, name).await?;
    if let Some(successor) = &handover.successor {
        let known = store::users::get(&mut tx, successor).await?;
        if successor == name || !known.is_some_and(|known| known.can_approve()) {
            return Err(Error::invalid(
                "successor",
                "Name another person whose account is active.",
            ));
        }
    }
    let report = report(&mut tx, &user).await?;
    users::save(&mut tx, caller, &user, &User { disabled: true, ..user.clone() }).await?;
    for tenant in store::tenants::joined_by(&mut tx, &[Hat::user(name)]).await? {
        let before = tenants::find(&mut tx, Scope::SYSTEM, &tenant).await?;
        let mut after = NewTenant::from(before.clone());
        after.members.retain(|member| *member != Subject::user(name));
        if after.owners.extract_if(.., |owner| owner == name).count() > 0 {
            after.owners.extend(handover.successor.clone());
        }
        if before.owners.contains(name)
            && after.owners.iter().all(|owner| before.disabled.contains(owner))
        {
            return Err(Error::invalid(
                "successor",
                format!("{name} is the only owner of {tenant}. Name who takes it over."),
            ));
        }
        tenants::change(&mut tx, caller, &before, after).await?;
    }
    let summary = serde_json::json!({"successor": handover.successor, "handed_over": report.owns, "survives": report.survives.len()});
    audit::record(caller.name(), "user.offboarded", name).after(&summary).write(&mut tx).await?;
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(report)
}

/// Brings bindings and requests in line with an account that was just disabled or enabled.
pub(super) async fn follow_account(db: &mut Db, caller: &Caller, user: &User) -> Result<()> {
    let (name, hats) = (&user.name, [Hat::user(&user.name)]);
    let mut tenants = store::tenants::joined_by(db, &hats).await?;
    if user.disabled {
        store::credentials::end_sessions_and_tokens(db, name).await?;
        requests::forget(db, name).await?;
        tenants.extend(
            store::namespaces::granted_to(db, &hats)
                .await?
                .into_iter()
                .map(|namespace| namespace.tenant),
        );
    }
    tenants.sort();
    tenants.dedup();
    let leavers = Vec::from_iter(user.disabled.then(|| Subject::user(name)));
    let cause =
        format!("The account {name} was {}", if user.disabled { "disabled" } else { "enabled" });
    for tenant in tenants {
        namespaces::follow_team(db, &tenant, &leavers, caller.name(), &cause).await?;
    }
    Ok(())
}

async fn report(db: &mut Db, user: &User) -> Result<Offboarding> {
    let (name, now, all) = (&user.name, chrono::Utc::now(), Paging::all());
    let place = |holding: &Holding| match &holding.namespace {
        Some(namespace) => format!("{} in {}/{namespace}", holding.role, holding.cluster),
        None => format!("{} in all of {}", holding.role, holding.cluster),
    };
    let mut survives = Vec::new();
    let theirs = AccessFilter { user: Some(name.to_string()), ..AccessFilter::default() };
    for holding in access_review::list(db, Scope::SYSTEM, &theirs, now, &all).await?.items {
        let text = match (holding.subject_kind.as_str(), &holding.binding) {
            ("Group", _) => {
                format!(
                    "The group {} has {}. Take {name} out of it at the identity provider.",
                    holding.subject,
                    place(&holding)
                )
            }
            (_, Some(binding)) if holding.origin == Origin::Foreign => {
                format!(
                    "The binding {binding}, which Leasehold did not make, gives {name} {}. Delete \
                     it.",
                    place(&holding)
                )
            }
            _ => continue,
        };
        survives.push(Survivor { text, holding: Some(holding) });
    }
    let written = access_review::once_written_by(db, name).await?;
    for holding in
        access_review::list(db, Scope::SYSTEM, &AccessFilter::default(), now, &all).await?.items
    {
        let Some(home) = holding.subject_namespace.clone() else { continue };
        if written.contains(&(holding.cluster.clone(), home.clone())) {
            let account =
                format!("The ServiceAccount {home}/{} has {}", holding.subject, place(&holding));
            let text = format!(
                "{account}, and {name} could have taken its token. Delete it and make it again."
            );
            survives.push(Survivor { text, holding: Some(holding) });
        }
    }
    for account in store::users::list(db, &all).await?.items {
        if account.automation_for.is_some() && account.created_by == *name && !account.disabled {
            let text = format!(
                "{name} has held the tokens of the automation account {}. Disable it.",
                account.name
            );
            survives.push(Survivor { text, holding: None });
        }
    }
    Ok(Offboarding { user: name.clone(), owns: user.owns.clone(), survives })
}
