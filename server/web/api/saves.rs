//! The earlier revisions of what can be edited.

use super::prelude::*;
use crate::app::saves::{self, Edited, Restored, Save, SavedKind};

pub fn routes(config: &mut Routes) {
    config.service(list_saves).service(get_save).service(restore_save);
}

/// List the revisions of something that can be edited, newest first
///
/// `kind` is `channel`, `cluster`, `guardrail`, `prices`, `profile`, `settings`, `tenant`, `user` or
/// `workflow`. Prices have the name of their cluster. The settings are named `general`, `limits` and
/// `suggestions`.
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Save>)))]
#[get("/revisions/{kind}/{name}")]
async fn list_saves(
    app: App,
    caller: Caller,
    At((kind, name)): At<(SavedKind, String)>,
    paging: Paging,
) -> Result<Json<Page<Save>>> {
    let what = Edited::named(kind, &name)?;
    saves::list(&app, &caller, &what, &paging).await.map(Json)
}

/// Read one of those revisions
#[utoipa::path(responses((status = OK, body = Save)))]
#[get("/revisions/{kind}/{name}/{number}")]
async fn get_save(
    app: App,
    caller: Caller,
    At((kind, name, number)): At<(SavedKind, String, i32)>,
) -> Result<Json<Save>> {
    let what = Edited::named(kind, &name)?;
    saves::get(&app, &caller, &what, number).await.map(Json)
}

/// Save an earlier revision again, as the next one
///
/// It is checked as any save is. The reply is the latest revision.
#[utoipa::path(responses((status = OK, body = Restored)))]
#[post("/revisions/{kind}/{name}/{number}/restore")]
async fn restore_save(
    app: App,
    Editor(caller): Editor,
    At((kind, name, number)): At<(SavedKind, String, i32)>,
) -> Result<Json<Restored>> {
    let what = Edited::named(kind, &name)?;
    saves::restore(&app, &caller, &what, number).await.map(Json)
}
