//! The site's settings, and the limits on callers.

use serde_json::Value;

use super::{
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::{capacity::limits, settings},
    domain::tenancy::limits::Limits,
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/settings", edit), form_at("/settings/limits", edit_limits)]
}

async fn edit(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_oversee()?;
    let stored = settings::get(app, caller).await?;
    let caller = &form.edit(caller, &stored, &stored);
    saves::fill_to_restore(&visit, &mut form, Edited::Settings, Value::clone).await?;
    let input = read(json!({
        "request_expiry": form.value("request_expiry"),
        "release_grace": form.value("release_grace"),
        "offered_roles": form.words("offered_roles"),
        "denial_retention": form.value("denial_retention"),
        "denials_per_tenant": form.value("denials_per_tenant").map(number_or_text),
    }));
    if form.attempt(input, async |new| settings::put(app, caller, new).await).await?.is_some() {
        return visit.done("/settings", "The settings are saved.");
    }
    // They take a call to every cluster, which is too much for each keystroke.
    let mut warnings = Vec::new();
    if form.is_fresh() {
        warnings = settings::with_warnings(app, caller, stored).await?.warnings;
    }
    render!(visit, form, "settings.html", warnings: Vec<String> = warnings)
}

async fn edit_limits(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_oversee()?;
    let stored = limits::get(app, caller).await?;
    let caller = &form.edit(caller, &stored, &stored);
    saves::fill_to_restore(&visit, &mut form, Edited::Limits, Value::clone).await?;
    let defaults = Limits::default();
    let mut typed = json!(defaults);
    for (name, value) in typed.as_object_mut().into_iter().flatten() {
        *value = json!(form.value(name).map(number_or_text));
    }
    let save = async |new| limits::put(app, caller, new).await;
    if form.attempt(read(typed), save).await?.is_some() {
        return visit.done("/settings/limits", "The limits are saved.");
    }
    render!(visit, form, "limits.html", defaults: Limits = defaults)
}

/// What is not a number is passed on as it is, to be refused at its field.
fn number_or_text(text: &str) -> Value {
    text.parse().map_or(json!(text), |count: i64| json!(count))
}
