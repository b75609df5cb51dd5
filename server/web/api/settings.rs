//! The site's settings.

use super::prelude::*;
use crate::{app::settings, domain::settings::Settings};

pub fn routes(config: &mut ServiceConfig) {
    config.service(get_settings).service(put_settings);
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
async fn put_settings(app: App, caller: Caller, Json(new): Json<Settings>) -> Result<Json<Settings>> {
    settings::put(&app, &caller, new).await.map(Json)
}
