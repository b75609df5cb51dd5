//! Clusters, and adopting what is on them.

use super::prelude::*;
use crate::{
    app::{
        adoption::{self, Adoption},
        clusters::{
            self, ClusterInput, ClusterView,
            names::{self, NameInCluster, NamesPatch},
        },
        doctor,
        gateway::{self, GatewayCredential, NewCredential},
        requests::WarnedSubmission,
    },
    domain::{clusters::Cluster, values::names::ClusterName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_clusters).service(register_cluster).service(get_cluster);
    config.service(update_cluster).service(adopt_namespaces).service(create_credential);
    config.service(list_cluster_names).service(set_cluster_names);
}

/// List clusters
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Cluster>)))]
#[get("/clusters")]
async fn list_clusters(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Cluster>>> {
    clusters::list(&app, &caller, &paging).await.map(Json)
}

/// Register a cluster
///
/// It ends with a dry run of a namespace. Where the cluster refuses that, `warnings` says why.
#[utoipa::path(responses((status = CREATED, body = ClusterView)))]
#[post("/clusters")]
async fn register_cluster(
    app: App,
    caller: Caller,
    Json(input): Json<ClusterInput>,
) -> Result<Created<ClusterView>> {
    let cluster = clusters::register(&app, &caller, input).await?;
    let found = Box::pin(doctor::registration_warnings(&app, &caller, &cluster)).await;
    let mut view = clusters::with_warnings(&app, &caller, cluster).await?;
    view.warnings.extend(found);
    Ok(Created(view))
}

/// Read a cluster
#[utoipa::path(responses((status = OK, body = ClusterView)))]
#[get("/clusters/{cluster}")]
async fn get_cluster(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
) -> Result<Tagged<ClusterView>> {
    let cluster = clusters::get(&app, &caller, &name).await?;
    let view = clusters::with_warnings(&app, &caller, cluster).await?;
    Ok(Tagged::by(view, |view| &view.cluster))
}

/// Change a cluster's settings or credential
#[utoipa::path(responses((status = OK, body = ClusterView)))]
#[patch("/clusters/{cluster}")]
async fn update_cluster(
    app: App,
    Editor(caller): Editor,
    At(name): At<ClusterName>,
    Json(input): Json<ClusterInput>,
) -> Result<Tagged<ClusterView>> {
    let cluster = clusters::update(&app, &caller, &name, input).await?;
    let view = clusters::with_warnings(&app, &caller, cluster).await?;
    Ok(Tagged::by(view, |view| &view.cluster))
}

/// Open an `adopt` request for each of many namespaces
#[utoipa::path(responses((status = OK, body = Page<WarnedSubmission>)))]
#[post("/clusters/{cluster}/adoptions")]
async fn adopt_namespaces(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Json(which): Json<Adoption>,
) -> Result<Json<Page<WarnedSubmission>>> {
    adoption::adopt_with_warnings(&app, &caller, &name, which).await.map(Page::from).map(Json)
}

/// Get a kubeconfig that reaches a cluster as you, through the gateway
///
/// Its token opens nothing else.
#[utoipa::path(responses((status = CREATED, body = GatewayCredential)))]
#[post("/clusters/{cluster}/credentials")]
async fn create_credential(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Json(new): Json<NewCredential>,
) -> Result<Created<GatewayCredential>> {
    gateway::issue(&app, &caller, &name, new).await.map(Created)
}

/// List the people whom a cluster knows by another name than their account's
#[utoipa::path(params(Paging), responses((status = OK, body = Page<NameInCluster>)))]
#[get("/clusters/{cluster}/names")]
async fn list_cluster_names(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    paging: Paging,
) -> Result<Json<Page<NameInCluster>>> {
    names::list(&app, &caller, &name, &paging).await.map(Json)
}

/// Set or remove people's names in a cluster
///
/// Their bindings there move to the new names at once.
#[utoipa::path(responses((status = NO_CONTENT)))]
#[patch("/clusters/{cluster}/names")]
async fn set_cluster_names(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Json(patch): Json<NamesPatch>,
) -> Result<HttpResponse> {
    names::update(&app, &caller, &name, patch).await.map(no_content)
}
