//! A namespace's guardrails: trying a manifest against them, and downloading them.

use super::prelude::*;
use crate::{
    app::{
        namespaces::{self, Address},
        preflight,
    },
    domain::admission::preflight::{Report, StepOutcome},
};

pub fn routes() -> Vec<Route> {
    vec![
        form_at("/clusters/{cluster}/namespaces/{namespace}/preflight", run),
        get("/clusters/{cluster}/namespaces/{namespace}/rules", rules),
    ]
}

async fn run(visit: Visit, mut form: Form, At(at): At<Address>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let path = namespaces::get(app, caller, &at).await?.summary.path();
    let manifest = form.secret("manifest").unwrap_or_default().into();
    let report = form
        .attempt(Ok(manifest), async |manifest| preflight::run(app, caller, &at, manifest).await)
        .await?;
    render!(visit, form, "preflight.html", at: Address = at, path: String = path, report: Option<Report> = report)
}

async fn rules(visit: Visit, At(at): At<Address>) -> Reply {
    Ok(download::yaml(
        &format!("{}-rules.yaml", at.namespace),
        preflight::rules(&visit.app, &visit.caller, &at).await?,
    ))
}
