//! Trying and applying a file that declares how Leasehold should be, and the pipelines that do so.

use super::prelude::*;
use crate::{
    app::{
        automation::{self, Automation},
        declared::{self, Row},
    },
    domain::values::names::TenantName,
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/apply", apply), get("/apply/export", export)]
}

async fn apply(visit: Visit, mut form: Form) -> Reply {
    let fields = json!({
        "manifest": form.secret("manifest"),
        "reason": form.value("reason"),
        "dry_run": !form.flag("apply"),
        "set": form.value("set"),
        "prune": form.flag("prune"),
    });
    let apply =
        async |application| declared::apply_set(&visit.app, &visit.caller, application).await;
    let rows = form.attempt(read(fields), apply).await?;
    page(visit, form, rows).await
}

pub async fn page(visit: Visit, form: Form, rows: Option<Vec<Row>>) -> Reply {
    let mut pipelines = Vec::new();
    if visit.caller.oversees() {
        pipelines = automation::list(&visit.app, &visit.caller, &TenantName::platform()).await?;
    }
    // The file may not have been readable, so its text is all that there is to go by.
    let text = form.secret("manifest").unwrap_or_default();
    let holds_credentials =
        text.contains("Channel") && (text.contains("url") || text.contains("secret"));
    render!(
        visit,
        form,
        "apply.html",
        rows: Option<Vec<Row>> = rows,
        holds_credentials: bool = holds_credentials || text.contains("kubeconfig"),
        pipelines: Vec<Automation> = pipelines,
    )
}

async fn export(visit: Visit) -> Reply {
    Ok(download::yaml("leasehold.yaml", declared::export(&visit.app, &visit.caller).await?))
}
