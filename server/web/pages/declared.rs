//! Trying and applying a file that declares how Leasehold should be.

use super::prelude::*;
use crate::app::declared::{self, Application, ObjectOutcome};

pub fn routes() -> Vec<Route> {
    vec![form_at("/apply", apply)]
}

async fn apply(visit: Visit, mut form: Form) -> Reply {
    let fields = json!({"manifest": form.secret("manifest"), "reason": form.value("reason"), "dry_run": !form.flag("apply")});
    let apply = async |application: Application| {
        declared::apply(&visit.app, &visit.caller, application).await
    };
    let outcomes = form.attempt(read(fields), apply).await?;
    render!(visit, form, "apply.html", outcomes: Option<Vec<ObjectOutcome>> = outcomes)
}
