//! The shares of callers and tenants.

use super::prelude::*;
use crate::{app::capacity::limits, domain::tenancy::limits::Limits};

pub fn routes(config: &mut Routes) {
    config.service(get_limits).service(put_limits);
}

/// Read the limits on callers and tenants
#[utoipa::path(responses((status = OK, body = Limits)))]
#[get("/limits")]
async fn get_limits(app: App, caller: Caller) -> Result<Tagged<Limits>> {
    limits::get(&app, &caller).await.map(Tagged::from)
}

/// Replace the limits
///
/// What is left out returns to its default. Every replica follows within seconds.
#[utoipa::path(responses((status = OK, body = Limits)))]
#[put("/limits")]
async fn put_limits(
    app: App,
    Editor(caller): Editor,
    Json(new): Json<Limits>,
) -> Result<Tagged<Limits>> {
    limits::put(&app, &caller, new).await.map(Tagged::from)
}
