//! The earlier revisions of guardrails, profiles and workflows.

use super::prelude::*;
use crate::app::saves::{self, Save, SavedKind};

pub fn routes(config: &mut Routes) {
    config.service(list_saves).service(get_save).service(restore_save);
}

/// List the revisions of a guardrail, a profile or a workflow, newest first
///
/// `kind` is `guardrail`, `profile` or `workflow`.
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Save>)))]
#[get("/revisions/{kind}/{name}")]
async fn list_saves(
    app: App,
    caller: Caller,
    At((kind, name)): At<(SavedKind, String)>,
    paging: Paging,
) -> Result<Json<Page<Save>>> {
    saves::list(&app, &caller, (kind, &name), &paging).await.map(Json)
}

/// Read one of those revisions
#[utoipa::path(responses((status = OK, body = Save)))]
#[get("/revisions/{kind}/{name}/{number}")]
async fn get_save(
    app: App,
    caller: Caller,
    At((kind, name, number)): At<(SavedKind, String, i32)>,
) -> Result<Json<Save>> {
    saves::get(&app, &caller, (kind, &name), number).await.map(Json)
}

/// Save an earlier revision again, as the next one
///
/// It is checked as any save is. The reply is the latest revision.
#[utoipa::path(responses((status = OK, body = Save)))]
#[post("/revisions/{kind}/{name}/{number}/restore")]
async fn restore_save(
    app: App,
    Editor(caller): Editor,
    At((kind, name, number)): At<(SavedKind, String, i32)>,
) -> Result<Json<Save>> {
    saves::restore(&app, &caller, (kind, &name), number).await.map(Json)
}
