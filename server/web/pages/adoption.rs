//! Adopting many of a cluster's namespaces at once.

use super::prelude::*;
use crate::{
    app::{adoption, clusters, profiles, requests::WarnedSubmission},
    domain::values::names::{ClusterName, ProfileName},
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/clusters/{cluster}/adopt", adopt)]
}

async fn adopt(visit: Visit, mut form: Form, At(cluster): At<ClusterName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    clusters::get(app, caller, &cluster).await?;
    let input = read(json!({
        "label": form.value("label"),
        "csv": form.value("csv").and(form.secret("csv")),
        "profile": form.value("profile"),
        "reason": form.value("reason"),
        "dry_run": form.flag("dry_run"),
    }));
    let outcomes = form
        .attempt(input, async |which| {
            adoption::adopt_with_warnings(app, caller, &cluster, which).await
        })
        .await?;
    let profiles = profiles::list(app, caller, &Paging::all()).await?.items;
    render!(
        visit,
        form,
        "adoption.html",
        cluster: ClusterName = cluster,
        outcomes: Option<Vec<WarnedSubmission>> = outcomes,
        profiles: Vec<ProfileName> = profiles.into_iter().map(|profile| profile.name).collect(),
    )
}
