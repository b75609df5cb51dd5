//! Workflows, as admins edit them. A request that is under way keeps its own copy.

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Page, Paging, requests::Assumed, single_sign_on};
use crate::{
    access::{Caller, Scope},
    domain::{
        requests::{Workflow, WorkflowSpec, workflow::directory::Directory},
        values::names::WorkflowName,
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct WorkflowView {
    #[serde(flatten)]
    pub workflow: Workflow,
    /// The names in it that stand for nothing today, a condition that must be mended, and a stage
    /// that nobody could satisfy.
    pub warnings: Vec<String>,
}

async fn directory(app: &App, db: &mut Db) -> Result<Directory> {
    let all = Paging::all();
    let profiles = store::profiles::list(db, &all).await?.items;
    let operators = store::operators::list(db, &all).await?.items;
    let guardrails = store::guardrails::list(db, &all).await?.items;
    Ok(Directory {
        tenants: store::tenants::names(db, Scope::SYSTEM).await?,
        coming_tenants: store::tenants::requested(db).await?,
        clusters: store::clusters::list(db, &all).await?.items,
        profiles: profiles.into_iter().map(|profile| profile.name).collect(),
        roles: store::settings::get(db).await?.roles(),
        operators: operators.into_iter().map(|operator| operator.name).collect(),
        guardrails: guardrails.into_iter().map(|guardrail| guardrail.name).collect(),
        people: store::users::list(db, &all).await?.items,
        has_single_sign_on: single_sign_on::label(app).is_some(),
    })
}

fn assume(directory: &mut Directory, assumed: &Assumed) {
    directory.tenants.extend(assumed.tenants.keys().cloned());
    directory.profiles.extend(assumed.profiles.keys().cloned());
    directory.guardrails.extend(assumed.guardrails.keys().cloned());
    directory.clusters.retain(|stored| !assumed.clusters.contains_key(&stored.name));
    directory.clusters.extend(assumed.clusters.values().cloned());
}

fn view(workflow: Workflow, directory: &Directory) -> WorkflowView {
    WorkflowView { warnings: directory.warnings(&workflow.spec), workflow }
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<WorkflowView>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let directory = directory(app, db).await?;
    let workflows = store::workflows::list(db, paging).await?;
    Ok(workflows.map(|workflow| view(workflow, &directory)))
}

pub async fn get(app: &App, caller: &Caller, name: &WorkflowName) -> Result<WorkflowView> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let workflow = store::workflows::get(db, name).await?.ok_or(Error::NotFound("workflow"))?;
    Ok(view(workflow, &directory(app, db).await?))
}

/// It compiles the condition, which is then remembered.
async fn check(spec: &WorkflowSpec) -> Result<()> {
    let spec = spec.clone();
    super::aside(move || spec.check()).await?
}

/// Refuses what [`put`] would, if all that is `assumed` were stored.
pub(super) async fn dry_run(
    app: &App,
    name: &WorkflowName,
    spec: &WorkflowSpec,
    assumed: &Assumed,
) -> Result<()> {
    check(spec).await?;
    let db = &mut *app.db().await?;
    let stored = store::workflows::get(db, name).await?;
    let mut directory = directory(app, db).await?;
    assume(&mut directory, assumed);
    directory.check(spec, stored.as_ref().map(|stored| &stored.spec))
}

/// The warnings that a workflow would have, if all that is `assumed` were stored.
pub(super) async fn warnings(
    app: &App,
    spec: &WorkflowSpec,
    assumed: &Assumed,
) -> Result<Vec<String>> {
    let mut directory = directory(app, &mut *app.db().await?).await?;
    assume(&mut directory, assumed);
    Ok(directory.warnings(spec))
}

pub async fn put(
    app: &App,
    caller: &Caller,
    name: &WorkflowName,
    spec: WorkflowSpec,
) -> Result<WorkflowView> {
    caller.must_be_admin()?;
    check(&spec).await?;
    let workflow = Workflow { name: name.clone(), spec };
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before = store::workflows::get(&mut tx, name).await?;
    caller.must_have_seen(before.as_ref())?;
    let directory = directory(app, &mut tx).await?;
    directory.check(&workflow.spec, before.as_ref().map(|before| &before.spec))?;
    if before.as_ref() != Some(&workflow) {
        store::workflows::revise(&mut tx, &workflow, caller.name()).await?;
        audit::record(caller.name(), "workflow.changed", name)
            .before(&before)
            .after(&workflow)
            .write(&mut tx)
            .await?;
    }
    tx.commit().await?;
    Ok(view(workflow, &directory))
}

pub async fn delete(app: &App, caller: &Caller, name: &WorkflowName) -> Result<()> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let before =
        store::workflows::delete(&mut tx, name).await?.ok_or(Error::NotFound("workflow"))?;
    caller.must_have_seen(Some(&before))?;
    audit::record(caller.name(), "workflow.deleted", name).before(&before).write(&mut tx).await?;
    Ok(tx.commit().await?)
}
