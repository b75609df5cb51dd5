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
        "denial_retention": form.value("denial_retention"),
        "denials_per_tenant": form.value("denials_per_tenant").map(|text| text.parse().map_or(json!(text), |count: u32| json!(count))),
    }));
    match form.attempt(input, async |new| settings::put(app, caller, new).await).await? {
        Some(_) => visit.done("/settings", "The settings are saved."),
        None => render!(visit, form, "settings.html"),
    }
}
