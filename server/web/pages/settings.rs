//! The site's settings.

use super::prelude::*;
use crate::app::settings;

pub fn routes() -> Vec<Route> {
    vec![form_at("/settings", edit)]
}

async fn edit(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_oversee()?;
    form.start_with(&settings::get(app, caller).await?);
    let input = read(json!({
        "request_expiry": form.value("request_expiry"),
        "release_grace": form.value("release_grace"),
        "offered_roles": form.words("offered_roles"),
    }));
    match form.attempt(input, async |new| settings::put(app, caller, new).await).await? {
        Some(_) => visit.done("/settings", "The settings are saved."),
        None => render!(visit, form, "settings.html"),
    }
}
