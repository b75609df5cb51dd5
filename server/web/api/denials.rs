//! What the clusters refused.

use super::prelude::*;
use crate::app::denials::{self, DenialFilter, DenialView};

pub fn routes(config: &mut ServiceConfig) {
    config.service(list_denials).service(get_denial);
}

/// List denials, the most recently seen first
#[utoipa::path(params(DenialFilter, Paging), responses((status = OK, body = Page<DenialView>)))]
#[get("/denials")]
async fn list_denials(
    app: App,
    caller: Caller,
    Query(filter): Query<DenialFilter>,
    paging: Paging,
) -> Result<Json<Page<DenialView>>> {
    denials::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Read a denial
#[utoipa::path(responses((status = OK, body = DenialView)))]
#[get("/denials/{id}")]
async fn get_denial(app: App, caller: Caller, At(id): At<i64>) -> Result<Json<DenialView>> {
    denials::get(&app, &caller, id).await.map(Json)
}
