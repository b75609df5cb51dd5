//! The site's settings, and how far it is set up.

use serde_json::{Map, Value};

use super::prelude::*;
use crate::{
    app::{
        settings::{self, SettingsView},
        setup::{self, Step},
    },
    domain::{formats::input, tenancy::settings::Settings},
};

pub fn routes(config: &mut Routes) {
    config.service(get_settings).service(put_settings).service(get_setup);
}

/// Read the settings
#[utoipa::path(responses((status = OK, body = SettingsView)))]
#[get("/settings")]
async fn get_settings(app: App, caller: Caller) -> Result<Tagged<SettingsView>> {
    let stored = settings::get(&app, &caller).await?;
    let view = settings::with_warnings(&app, &caller, stored).await?;
    Ok(Tagged::by(view, |view| &view.settings))
}

/// Replace the settings
///
/// What is left out returns to its default. The `warnings` that a read returns are ignored.
#[utoipa::path(request_body = Settings, responses((status = OK, body = SettingsView)))]
#[put("/settings")]
async fn put_settings(
    app: App,
    Editor(caller): Editor,
    Json(mut fields): Json<Map<String, Value>>,
) -> Result<Tagged<SettingsView>> {
    fields.remove("warnings");
    let stored = settings::put(&app, &caller, input::read(fields.into())?).await?;
    let view = settings::with_warnings(&app, &caller, stored).await?;
    Ok(Tagged::by(view, |view| &view.settings))
}

/// The first-run checklist
#[utoipa::path(responses((status = OK, body = Page<Step>)))]
#[get("/setup")]
async fn get_setup(app: App, caller: Caller) -> Result<Json<Page<Step>>> {
    setup::checklist(&app, &caller).await.map(Page::from).map(Json)
}
