//! People's names in one cluster.

use super::prelude::*;
use crate::{
    app::clusters::{
        self,
        names::{self, NameInCluster, NameSource},
    },
    domain::{clusters::Cluster, formats::input, values::names::ClusterName},
};

pub fn routes() -> Vec<Route> {
    vec![form_at("/clusters/{cluster}/names", edit)]
}

async fn edit(visit: Visit, mut form: Form, At(name): At<ClusterName>, paging: Paging) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_oversee()?;
    if let Some(user) = form.value("remove").filter(|_| visit.asks_first(&form)) {
        caller.must_be_admin()?;
        return Confirmation::of(format!("Remove the name of {user}"), &visit.path)
            .says(format!("The bindings of {user} on {name} move to their account's own name."))
            .says(
                "If the cluster signs them in under the other name, they lose their access there.",
            )
            .show(&visit, &form);
    }
    let given = match form.value("remove") {
        Some(user) => Ok(json!({user: null})),
        None => form.map("names"),
    };
    let input = given.and_then(|names| input::read(json!({"names": names})));
    let update = async |patch| names::update(app, caller, &name, patch).await;
    if form.attempt(input, update).await?.is_some() {
        return visit.done(&visit.path, "Saved. Their bindings move to these names now.");
    }
    render!(
        visit,
        form,
        "clusters/names.html",
        names: Page<NameInCluster> = names::list(app, caller, &name, &paging).await?,
        cluster: Cluster = clusters::get(app, caller, &name).await?,
    )
}
