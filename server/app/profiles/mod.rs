//! Profiles: editing them, seeing what an edit would do, and rolling it out.

pub(super) mod check;
mod impact;

pub use impact::{Impact, impact};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App, Page, Paging,
    requests::{self, Assumed, Submission, WarnedSubmission},
};
use crate::{
    access::Caller,
    domain::{
        listed,
        requests::{Ask, Draft, RolloutAsk},
        tenancy::profile::{Profile, ProfileSpec},
        values::names::{Note, ProfileName},
    },
    error::{Error, Result},
    store::{self, Db, audit, namespaces::NamespaceFilter},
};

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct SavedProfile {
    #[serde(flatten)]
    pub profile: Profile,
    /// What some cluster lacks for its objects and copies, or could not be asked.
    pub warnings: Vec<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollout {
    pub reason: Note,
}

pub async fn list(app: &App, _: &Caller, paging: &Paging) -> Result<Page<Profile>> {
    Ok(store::profiles::list(&mut *app.db().await?, paging).await?)
}

pub async fn get(app: &App, _: &Caller, name: &ProfileName) -> Result<Profile> {
    store::profiles::latest(&mut *app.db().await?, name).await?.ok_or(Error::NotFound("profile"))
}

/// Stores a new revision, unless nothing differs. No namespace changes.
pub async fn put(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    spec: ProfileSpec,
) -> Result<Profile> {
    Ok(put_with_warnings(app, caller, name, spec).await?.profile)
}

pub(crate) async fn put_with_warnings(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    spec: ProfileSpec,
) -> Result<SavedProfile> {
    caller.must_be_admin()?;
    spec.check()?;
    let warnings = Box::pin(check::on_clusters(app, name, &spec)).await?;
    let mut tx = app.begin().await?;
    store::locks::profiles(&mut tx).await?;
    let before = store::profiles::latest(&mut tx, name).await?;
    caller.must_have_seen(before.as_ref())?;
    if let Some(same) = before.as_ref().filter(|before| before.spec == spec) {
        return Ok(SavedProfile { profile: same.clone(), warnings });
    }
    check::against_store(&mut tx, name, &spec, Assumed::NOTHING).await?;
    let profile = Profile {
        name: name.clone(),
        revision: before.as_ref().map_or(1, |before| before.revision + 1),
        spec,
    };
    store::profiles::insert(&mut tx, &profile).await?;
    audit::record(caller.name(), "profile.changed", name)
        .before(&before)
        .after(&profile)
        .write(&mut tx)
        .await?;
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(SavedProfile { profile, warnings })
}

/// What saving `spec` would warn of, or refuse.
pub(crate) async fn try_put(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    spec: &ProfileSpec,
    assumed: &Assumed,
) -> Result<Vec<String>> {
    caller.must_be_admin()?;
    spec.check()?;
    let warnings = Box::pin(check::on_clusters(app, name, spec)).await?;
    check::against_store(&mut *app.db().await?, name, spec, assumed).await?;
    Ok(warnings)
}

pub(crate) async fn delete(app: &App, caller: &Caller, name: &ProfileName) -> Result<()> {
    let mut tx = app.begin().await?;
    let before = deletable(&mut tx, caller, name).await?;
    caller.must_have_seen(Some(&before))?;
    store::profiles::delete(&mut tx, name).await?;
    audit::record(caller.name(), "profile.deleted", name).before(&before).write(&mut tx).await?;
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(())
}

/// Takes the locks under which no namespace can get it.
pub(super) async fn deletable(db: &mut Db, caller: &Caller, name: &ProfileName) -> Result<Profile> {
    caller.must_be_admin()?;
    store::locks::all_tenants(db).await?;
    store::locks::profiles(db).await?;
    let profile = store::profiles::latest(db, name).await?.ok_or(Error::NotFound("profile"))?;
    let on_it = NamespaceFilter { profile: Some(name.clone()), ..NamespaceFilter::default() };
    let users = store::namespaces::list(db, caller.scope(), &on_it, &Paging::first(5)).await?.items;
    if !users.is_empty() {
        let users = listed(users.iter().map(|namespace| namespace.label()));
        return Err(Error::conflict(format!(
            "Namespaces still have {name}, such as {users}. Roll another profile out to them first."
        )));
    }
    Ok(profile)
}

/// Opens a `rollout` request for each namespace that is behind.
pub async fn roll_out(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    rollout: Rollout,
) -> Result<Vec<Submission>> {
    let outcomes = roll_out_with_warnings(app, caller, name, rollout).await?;
    Ok(outcomes.into_iter().map(|outcome| outcome.submission).collect())
}

pub(crate) async fn roll_out_with_warnings(
    app: &App,
    caller: &Caller,
    name: &ProfileName,
    rollout: Rollout,
) -> Result<Vec<WarnedSubmission>> {
    caller.must_be_admin()?;
    let draft = |impact::Behind { impact, .. }| Draft {
        tenant: impact.tenant,
        cluster: Some(impact.cluster),
        namespace: Some(impact.namespace),
        reason: rollout.reason.clone(),
        more_clusters: Default::default(),
        ask: Ask::Rollout(RolloutAsk::default()),
    };
    let behind = impact::behind(app, caller, name, None).await?;
    requests::submit_all(app, caller, behind.into_iter().map(draft).collect()).await
}
