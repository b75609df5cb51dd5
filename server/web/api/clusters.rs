//! Clusters, and adopting what is on them.

use super::prelude::*;
use crate::{
    app::{
        adoption::{self, Adoption},
        clusters::{self, ClusterInput},
        requests::Submission,
    },
    domain::{clusters::Cluster, values::names::ClusterName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_clusters).service(register_cluster).service(get_cluster);
    config.service(update_cluster).service(adopt_namespaces);
}

/// List clusters
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Cluster>)))]
#[get("/clusters")]
async fn list_clusters(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Cluster>>> {
    clusters::list(&app, &caller, &paging).await.map(Json)
}

/// Register a cluster
#[utoipa::path(responses((status = CREATED, body = Cluster)))]
#[post("/clusters")]
async fn register_cluster(
    app: App,
    caller: Caller,
    Json(input): Json<ClusterInput>,
) -> Result<Created<Cluster>> {
    clusters::register(&app, &caller, input).await.map(Created)
}

/// Read a cluster
#[utoipa::path(responses((status = OK, body = Cluster)))]
#[get("/clusters/{cluster}")]
async fn get_cluster(app: App, caller: Caller, At(name): At<ClusterName>) -> Result<Json<Cluster>> {
    clusters::get(&app, &caller, &name).await.map(Json)
}

/// Change a cluster's settings or credential
#[utoipa::path(responses((status = OK, body = Cluster)))]
#[patch("/clusters/{cluster}")]
async fn update_cluster(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Json(input): Json<ClusterInput>,
) -> Result<Json<Cluster>> {
    clusters::update(&app, &caller, &name, input).await.map(Json)
}

/// Open an `adopt` request for each of many namespaces
#[utoipa::path(responses((status = OK, body = Page<Submission>)))]
#[post("/clusters/{cluster}/adoptions")]
async fn adopt_namespaces(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Json(which): Json<Adoption>,
) -> Result<Json<Page<Submission>>> {
    adoption::adopt(&app, &caller, &name, which).await.map(Page::from).map(Json)
}
