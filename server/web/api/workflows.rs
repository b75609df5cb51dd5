//! Workflows.

use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use super::prelude::*;
use crate::{
    app::{
        requests::{self, Matches, Routing, Selection},
        workflows::{self, WorkflowView},
    },
    domain::{
        formats::input,
        requests::{Draft, WorkflowSpec},
        values::names::{UserName, WorkflowName},
    },
};

pub fn routes(config: &mut Routes) {
    config.service(list_workflows).service(try_workflows).service(get_workflow);
    config.service(put_workflow).service(delete_workflow).service(match_workflow);
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Trial {
    /// Whose request it would be. Yours unless given.
    author: Option<UserName>,
}

/// List workflows
#[utoipa::path(params(Paging), responses((status = OK, body = Page<WorkflowView>)))]
#[get("/workflows")]
async fn list_workflows(
    app: App,
    caller: Caller,
    paging: Paging,
) -> Result<Json<Page<WorkflowView>>> {
    workflows::list(&app, &caller, &paging).await.map(Json)
}

/// Which workflow a request would get
#[utoipa::path(params(Trial), request_body = Draft, responses((status = OK, body = Routing)))]
#[post("/workflows/trial")]
async fn try_workflows(
    app: App,
    caller: Caller,
    Query(trial): Query<Trial>,
    Json(draft): Json<Value>,
) -> Result<Json<Routing>> {
    requests::trial(&app, &caller, &Draft::read(draft)?, trial.author.as_ref()).await.map(Json)
}

/// Which of the latest requests a match and a condition select, and which the usual conditions do
#[utoipa::path(responses((status = OK, body = Matches)))]
#[post("/workflow-matches")]
async fn match_workflow(
    app: App,
    caller: Caller,
    Json(selection): Json<Selection>,
) -> Result<Json<Matches>> {
    requests::matches(&app, &caller, selection).await.map(Json)
}

/// Read a workflow
#[utoipa::path(responses((status = OK, body = WorkflowView)))]
#[get("/workflows/{workflow}")]
async fn get_workflow(
    app: App,
    caller: Caller,
    At(name): At<WorkflowName>,
) -> Result<Tagged<WorkflowView>> {
    let view = workflows::get(&app, &caller, &name).await?;
    Ok(Tagged::by(view, |view| &view.workflow))
}

/// Create or replace a workflow
///
/// The `name` and `warnings` that a read returns are ignored.
#[utoipa::path(request_body = WorkflowSpec, responses((status = OK, body = WorkflowView)))]
#[put("/workflows/{workflow}")]
async fn put_workflow(
    app: App,
    Editor(caller): Editor,
    At(name): At<WorkflowName>,
    Json(mut fields): Json<serde_json::Map<String, Value>>,
) -> Result<Tagged<WorkflowView>> {
    fields.retain(|key, _| key != "name" && key != "warnings");
    let view = workflows::put(&app, &caller, &name, input::read(fields.into())?).await?;
    Ok(Tagged::by(view, |view| &view.workflow))
}

/// Delete a workflow
///
/// Requests that started with it keep it.
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/workflows/{workflow}")]
async fn delete_workflow(
    app: App,
    Editor(caller): Editor,
    At(name): At<WorkflowName>,
) -> Result<HttpResponse> {
    workflows::delete(&app, &caller, &name).await.map(no_content)
}
