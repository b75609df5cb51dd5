//! Newer versions of what Leasehold ships, each with its impact.

use super::prelude::*;
use crate::{
    app::updates::{self, Update, UpdateDecision, UpdateImpact},
    domain::tenancy::shipped::ShippedKind,
};

pub fn routes() -> Vec<Route> {
    vec![get("/updates", list), form_at("/updates/{kind}/{name}", view)]
}

async fn list(visit: Visit, form: Form) -> Reply {
    let found = updates::list(&visit.app, &visit.caller).await?;
    render!(visit, form, "updates/list.html", updates: Vec<Update> = found)
}

async fn view(visit: Visit, mut form: Form, At((kind, name)): At<(ShippedKind, String)>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let accept = form.flag("accept");
    if visit.asks_first(&form) && !accept {
        caller.must_be_admin()?;
        return Confirmation::of("Pass the update over", &visit.path)
            .says(format!("This version of {name} is not offered again. A later one will be."))
            .show(&visit, &form);
    }
    let decide = async |decision| updates::decide(app, caller, (kind, &name), decision).await;
    if form.attempt(Ok(UpdateDecision { accept }), decide).await?.is_some() {
        let done = if accept { "The update is accepted." } else { "The update is passed over." };
        return visit.done("/updates", done);
    }
    let impact = updates::impact(app, caller, kind, &name).await?;
    let diff = show::diff(&Some(impact.update.stored.clone()), &Some(impact.update.merged.clone()));
    render!(visit, form, "updates/view.html", impact: UpdateImpact = impact, diff: Vec<(&'static str, String)> = diff)
}
