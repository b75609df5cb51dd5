//! Workflows, as admins edit them. A request that is under way keeps its own copy.

use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Page, Paging};
use crate::{
    access::Caller,
    domain::{
        people::user::User,
        requests::{Workflow, WorkflowSpec},
        values::names::WorkflowName,
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct WorkflowView {
    #[serde(flatten)]
    pub workflow: Workflow,
    /// Names a stage that nobody could satisfy today.
    pub warnings: Vec<String>,
}

async fn people(db: &mut Db) -> Result<Vec<User>> {
    Ok(store::users::list(db, &Paging::all()).await?.items)
}

fn view(workflow: Workflow, people: &[User]) -> WorkflowView {
    WorkflowView { warnings: workflow.spec.unsatisfiable(people).into_iter().collect(), workflow }
}

pub async fn list(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<WorkflowView>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let people = people(db).await?;
    Ok(store::workflows::list(db, paging).await?.map(|workflow| view(workflow, &people)))
}

pub async fn get(app: &App, caller: &Caller, name: &WorkflowName) -> Result<WorkflowView> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let workflow = store::workflows::get(db, name).await?.ok_or(Error::NotFound("workflow"))?;
    Ok(view(workflow, &people(db).await?))
}

pub async fn put(
    app: &App,
    caller: &Caller,
    name: &WorkflowName,
    spec: WorkflowSpec,
) -> Result<WorkflowView> {
    caller.must_be_admin()?;
    spec.check()?;
    let workflow = Workflow { name: name.clone(), spec };
    let mut tx = app.begin().await?;
    let before = store::workflows::get(&mut tx, name).await?;
    if before.as_ref() != Some(&workflow) {
        store::workflows::save(&mut tx, &workflow).await?;
        audit::record(caller.name(), "workflow.changed", name)
            .before(&before)
            .after(&workflow)
            .write(&mut tx)
            .await?;
    }
    let view = view(workflow, &people(&mut tx).await?);
    tx.commit().await?;
    Ok(view)
}

pub async fn delete(app: &App, caller: &Caller, name: &WorkflowName) -> Result<()> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    let before =
        store::workflows::delete(&mut tx, name).await?.ok_or(Error::NotFound("workflow"))?;
    audit::record(caller.name(), "workflow.deleted", name).before(&before).write(&mut tx).await?;
    Ok(tx.commit().await?)
}
