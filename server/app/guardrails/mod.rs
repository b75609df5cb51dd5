//! Guardrails: editing and trying them, what each cluster has of them, and what the webhooks answer
//! from.

pub mod gate;
mod impact;
pub mod memory;
mod need;
pub(super) mod overrides;
mod roster;
mod standing;
mod trial;
mod warnings;

use std::time::Duration;

use futures::future::join_all;
pub(super) use impact::of as impact_of;
pub use impact::{Breach, LiveImpact, impact, newly_denied};
pub use need::Need;
pub(super) use roster::Roster;
pub(super) use standing::unguarded;
pub use standing::{Standing, Standings, standings};
use tokio::time::timeout;
pub use trial::{Trial, TrialInput, Tried, trial};
pub(crate) use warnings::{WarnedGuardrail, flagged, warned};

use super::{App, Page, Paging};
use crate::{
    access::Caller,
    domain::{
        admission::{Guardrail, GuardrailSpec, Policy, Route, install},
        clusters::Cluster,
        values::names::GuardrailName,
    },
    error::{Error, FieldError, Result},
    store::{self, audit},
};

/// How long a slow cluster may hold up a guardrail that is for all of them.
const PATIENCE: Duration = Duration::from_secs(5);

/// Compiling and evaluating can take a while, and must not hold up the calls that share a thread.
pub(super) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    super::aside(work).await?
}

pub(super) async fn read(body: String, earlier: Option<GuardrailSpec>) -> Result<GuardrailSpec> {
    aside(move || GuardrailSpec::read(&body, earlier.as_ref())).await
}

async fn compiled(spec: &GuardrailSpec) -> Result<Policy> {
    let spec = spec.clone();
    aside(move || spec.compile()).await
}

async fn compiled_as_by_kubernetes(spec: &GuardrailSpec) -> Result<Policy> {
    let spec = spec.clone();
    let compile = move || {
        let policy = spec.compile()?;
        Error::unless_empty(spec.refused_by_kubernetes(&policy))?;
        Ok(policy)
    };
    aside(compile).await
}

/// Anyone who is signed in: tenants must be able to read the rules that they are held to.
pub async fn list(app: &App, _: &Caller, paging: &Paging) -> Result<Page<Guardrail>> {
    Ok(store::guardrails::list(&mut *app.db().await?, paging).await?)
}

pub async fn get(app: &App, _: &Caller, name: &GuardrailName) -> Result<Guardrail> {
    store::guardrails::latest(&mut *app.db().await?, name)
        .await?
        .ok_or(Error::NotFound("guardrail"))
}

/// As [`put`], from a body that [`GuardrailSpec::read`] takes.
pub async fn put_text(
    app: &App,
    caller: &Caller,
    name: &GuardrailName,
    body: &str,
) -> Result<Guardrail> {
    caller.must_be_admin()?;
    let earlier = store::guardrails::latest(&mut *app.db().await?, name).await?;
    let spec = read(body.into(), earlier.map(|earlier| earlier.spec)).await?;
    put(app, caller, name, spec).await
}

/// Stores a new revision, unless nothing differs. It takes effect wherever a profile has turned the
/// guardrail on.
pub async fn put(
    app: &App,
    caller: &Caller,
    name: &GuardrailName,
    spec: GuardrailSpec,
) -> Result<Guardrail> {
    caller.must_be_admin()?;
    let (mut guardrail, clusters) = checked(app, name, spec).await?;
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before = store::guardrails::latest(&mut tx, name).await?;
    caller.must_have_seen(before.as_ref())?;
    if let Some(same) = before.as_ref().filter(|before| before.spec == guardrail.spec) {
        return Ok(same.clone());
    }
    guardrail.revision += before.as_ref().map_or(0, |before| before.revision);
    if !store::guardrails::insert(&mut tx, &guardrail).await? {
        return Err(Error::conflict(
            "Someone else saved this guardrail just now. Look at it again.",
        ));
    }
    audit::record(caller.name(), "guardrail.changed", name)
        .before(&before)
        .after(&guardrail)
        .write(&mut tx)
        .await?;
    for cluster in &clusters {
        store::sync::wake(&mut tx, &cluster.name).await?;
    }
    tx.commit().await?;
    Ok(guardrail)
}

/// Compiles it, and asks every cluster about it. Returns it as a first revision, and the clusters.
pub(super) async fn checked(
    app: &App,
    name: &GuardrailName,
    spec: GuardrailSpec,
) -> Result<(Guardrail, Vec<Cluster>)> {
    let spec = aside(move || spec.normal()).await?;
    let guardrail = Guardrail { name: name.clone(), revision: 1, spec };
    let stored = store::guardrails::latest(&mut *app.db().await?, name).await?;
    // A policy that is already stored may stay, while its params or description change.
    let policy = match stored.filter(|stored| stored.spec.policy == guardrail.spec.policy) {
        Some(_) => compiled(&guardrail.spec).await?,
        None => compiled_as_by_kubernetes(&guardrail.spec).await?,
    };
    let clusters = store::clusters::list(&mut *app.db().await?, &Paging::all()).await?.items;
    let objections =
        join_all(clusters.iter().map(|cluster| objection(app, cluster, &guardrail, &policy))).await;
    Error::unless_empty(
        objections.into_iter().flatten().map(|why| FieldError::new("policy", why)).collect(),
    )?;
    Ok((guardrail, clusters))
}

/// Why a cluster could not evaluate it. One that is down is asked when it returns, and its page
/// says what it answered.
async fn objection(
    app: &App,
    cluster: &Cluster,
    guardrail: &Guardrail,
    policy: &Policy,
) -> Option<String> {
    let name = &cluster.name;
    if Route::of(&cluster.capabilities) == Route::Webhook {
        let why = || {
            format!(
                "Cluster {name} has no native policies, and Leasehold's webhook cannot evaluate \
                 authorizer."
            )
        };
        return policy.reads("authorizer").then(why);
    }
    let client = app.client(name).await.ok().filter(|_| cluster.unreachable.is_none())?;
    let object =
        install::policy(&cluster.id, guardrail, &Default::default(), &Default::default()).remove(0);
    let fault = timeout(PATIENCE, client.try_create(&object))
        .await
        .ok()?
        .err()
        .filter(|fault| fault.is(400) || fault.is(422))?;
    Some(format!("Cluster {name} cannot evaluate this: {fault}"))
}
