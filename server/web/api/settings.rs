//! The site's settings, and how far it is set up.

use super::prelude::*;
use crate::{
    app::{
        settings,
        setup::{self, Step},
    },
    domain::tenancy::settings::Settings,
};

pub fn routes(config: &mut Routes) {
    config.service(get_settings).service(put_settings).service(get_setup);
}

/// Read the settings
#[utoipa::path(responses((status = OK, body = Settings)))]
#[get("/settings")]
async fn get_settings(app: App, caller: Caller) -> Result<Json<Settings>> {
    settings::get(&app, &caller).await.map(Json)
}

/// Replace the settings
///
/// What is left out returns to its default.
#[utoipa::path(responses((status = OK, body = Settings)))]
#[put("/settings")]
async fn put_settings(
    app: App,
    caller: Caller,
    Json(new): Json<Settings>,
) -> Result<Json<Settings>> {
    settings::put(&app, &caller, new).await.map(Json)
}

/// The first-run checklist
#[utoipa::path(responses((status = OK, body = Page<Step>)))]
#[get("/setup")]
async fn get_setup(app: App, caller: Caller) -> Result<Json<Page<Step>>> {
    setup::checklist(&app, &caller).await.map(Page::from).map(Json)
}
