//! The clusters together, and what goes wrong on them.

use super::prelude::*;
use crate::{
    app::{
        fleet::{self, FleetView, Removal},
        namespaces::{self, Address, Pause, Repair},
    },
    domain::values::names::ClusterName,
};

pub fn routes(config: &mut Routes) {
    config.service(get_fleet).service(resume_cluster).service(remove_cluster);
    config.service(list_drift).service(pause_namespace);
}

/// Each cluster's health, and its quota promised against capacity and use
#[utoipa::path(params(Paging), responses((status = OK, body = Page<FleetView>)))]
#[get("/fleet")]
async fn get_fleet(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<FleetView>>> {
    fleet::overview_with_leaders(&app, &caller, &paging).await.map(Json)
}

/// Let the database overrule a cluster that is ahead of it
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/clusters/{cluster}/resume")]
async fn resume_cluster(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
) -> Result<HttpResponse> {
    fleet::resume(&app, &caller, &name).await.map(no_content)
}

/// Remove a cluster, and leave its namespaces as they are
#[utoipa::path(params(Removal), responses((status = NO_CONTENT)))]
#[delete("/clusters/{cluster}")]
async fn remove_cluster(
    app: App,
    Editor(caller): Editor,
    At(name): At<ClusterName>,
    Query(removal): Query<Removal>,
) -> Result<HttpResponse> {
    fleet::remove(&app, &caller, &name, removal).await.map(no_content)
}

/// List what was found changed in a namespace, and put back
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Repair>)))]
#[get("/clusters/{cluster}/namespaces/{namespace}/drift")]
async fn list_drift(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    paging: Paging,
) -> Result<Json<Page<Repair>>> {
    namespaces::repairs(&app, &caller, &at, &paging).await.map(Json)
}

/// Pause a namespace, or resume it
#[utoipa::path(responses((status = NO_CONTENT)))]
#[put("/clusters/{cluster}/namespaces/{namespace}/pause")]
async fn pause_namespace(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    Json(pause): Json<Pause>,
) -> Result<HttpResponse> {
    namespaces::pause(&app, &caller, &at, pause).await.map(no_content)
}
