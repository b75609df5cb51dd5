//! Newer versions of what Leasehold ships.

use super::prelude::*;
use crate::{
    app::updates::{self, Update, UpdateDecision, UpdateImpact},
    domain::tenancy::shipped::ShippedKind,
};

pub fn routes(config: &mut Routes) {
    config.service(list_updates).service(get_update).service(decide_update);
}

/// List the newer guardrails, profiles and defaults that this Leasehold ships
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Update>)))]
#[get("/updates")]
async fn list_updates(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Update>>> {
    paging.slice(updates::list(&app, &caller).await?).map(Json)
}

/// Read an update, with its impact
#[utoipa::path(responses((status = OK, body = UpdateImpact)))]
#[get("/updates/{kind}/{name}")]
async fn get_update(
    app: App,
    caller: Caller,
    At((kind, name)): At<(ShippedKind, String)>,
) -> Result<Json<UpdateImpact>> {
    updates::impact(&app, &caller, kind, &name).await.map(Json)
}

/// Accept an update, or pass it over
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/updates/{kind}/{name}")]
async fn decide_update(
    app: App,
    caller: Caller,
    At((kind, name)): At<(ShippedKind, String)>,
    Json(decision): Json<UpdateDecision>,
) -> Result<HttpResponse> {
    updates::decide(&app, &caller, (kind, &name), decision).await.map(no_content)
}
