//! Connecting a cluster's audit events.

use super::prelude::*;
use crate::{
    app::denials::{self, Feed, IssuedFeed},
    domain::values::names::ClusterName,
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/clusters/{cluster}/audit", feed)]
}

async fn feed(visit: Visit, mut form: Form, At(cluster): At<ClusterName>) -> Reply {
    let (app, caller, revoke) = (&visit.app, &visit.caller, form.flag("revoke"));
    caller.must_oversee()?;
    if visit.asks_first(&form)
        && denials::feed(app, caller, &cluster).await?.token_created_at.is_some()
    {
        caller.must_be_admin()?;
        let act = if revoke { "Revoke the token" } else { "Replace the token" };
        return Confirmation::of(act, &visit.path)
            .says(format!("The token that {cluster} sends its audit events with stops working."))
            .says("Until the cluster has a new one, no denial or use of a right is learned from them.")
            .show(&visit, &form);
    }
    let act = async |()| match revoke {
        true => denials::revoke_token(app, caller, &cluster).await.map(|()| None),
        false => denials::issue_token(app, caller, &cluster).await.map(Some),
    };
    match form.attempt(Ok(()), act).await? {
        Some(None) => visit.done(&visit.path, "The token is revoked."),
        issued => render!(
            visit,
            form,
            "clusters/audit.html",
            feed: Feed = denials::feed(app, caller, &cluster).await?,
            issued: Option<IssuedFeed> = issued.flatten(),
            cluster: ClusterName = cluster,
        ),
    }
}
