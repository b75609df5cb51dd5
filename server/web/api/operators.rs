//! The catalogue of operators, their installations, and the scan of a cluster.

use super::prelude::*;
use crate::{
    app::{
        namespaces::{self, Pause, Repair},
        operators::{
            self, CrdFit, EditionReport, InstallationDetail, InstallationView, Scan, ScanQuery,
            Standing, Upload, WhichVersion,
        },
    },
    domain::{
        operators::catalogue::Edition,
        values::names::{ClusterName, OperatorName},
    },
    web::extract::Within,
};

type OnCluster = At<(ClusterName, OperatorName)>;

pub fn routes(config: &mut Routes) {
    config
        .service(list_operators)
        .service(upload_operator)
        .service(get_operator)
        .service(delete_operator);
    config.service(check_operator_crds).service(list_installations).service(get_installation);
    config
        .service(get_standing)
        .service(recheck_installation)
        .service(list_operator_drift)
        .service(pause_installation)
        .service(revoke_operator)
        .service(scan_cluster);
}

/// List the catalogue of operators
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Edition>)))]
#[get("/operators")]
async fn list_operators(app: App, caller: Caller, paging: Paging) -> Result<Json<Page<Edition>>> {
    operators::list(&app, &caller, &paging).await.map(Json)
}

/// Add an operator's manifest to the catalogue, or its next version
///
/// Nothing is installed until an `install` request is approved.
#[utoipa::path(responses((status = CREATED, body = EditionReport)))]
#[post("/operators")]
async fn upload_operator(
    app: App,
    caller: Caller,
    Json(upload): Json<Upload>,
) -> Result<Created<EditionReport>> {
    let view = operators::upload(&app, &caller, upload).await?;
    operators::report(&app, view).await.map(Created)
}

/// Read an operator, with its findings and its rights before and after narrowing
#[utoipa::path(responses((status = OK, body = EditionReport)))]
#[get("/operators/{operator}")]
async fn get_operator(
    app: App,
    caller: Caller,
    At(name): At<OperatorName>,
    Query(which): Query<WhichVersion>,
) -> Result<Json<EditionReport>> {
    let view = operators::get(&app, &caller, &name, which.version).await?;
    operators::report(&app, view).await.map(Json)
}

/// Take an operator that is installed nowhere out of the catalogue
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/operators/{operator}")]
async fn delete_operator(
    app: App,
    caller: Caller,
    At(name): At<OperatorName>,
) -> Result<HttpResponse> {
    operators::delete(&app, &caller, &name).await.map(no_content)
}

/// Whether an operator's CRDs suit each cluster
#[utoipa::path(responses((status = OK, body = Page<CrdFit>)))]
#[get("/operators/{operator}/crds")]
async fn check_operator_crds(
    app: App,
    caller: Caller,
    At(name): At<OperatorName>,
    Query(which): Query<WhichVersion>,
) -> Result<Json<Page<CrdFit>>> {
    operators::crd_fit(&app, &caller, &name, which.version).await.map(Page::from).map(Json)
}

/// List where each operator is installed
#[utoipa::path(params(Paging), responses((status = OK, body = Page<InstallationView>)))]
#[get("/installations")]
async fn list_installations(
    app: App,
    caller: Caller,
    paging: Paging,
) -> Result<Json<Page<InstallationView>>> {
    paging.slice(operators::installations(&app, &caller).await?).map(Json)
}

/// Read an installation, with its watch list and the API server's answers on its rights
#[utoipa::path(responses((status = OK, body = InstallationDetail)))]
#[get("/clusters/{cluster}/operators/{operator}")]
async fn get_installation(
    app: App,
    caller: Caller,
    At((cluster, name)): OnCluster,
) -> Result<Json<InstallationDetail>> {
    operators::installation_detail(&app, &caller, &cluster, &name).await.map(Json)
}

/// An operator's old wide bindings on a cluster, and the custom resources that narrowing strands
#[utoipa::path(responses((status = OK, body = Standing)))]
#[get("/clusters/{cluster}/operators/{operator}/standing")]
async fn get_standing(
    app: App,
    caller: Caller,
    At((cluster, name)): OnCluster,
) -> Result<Json<Standing>> {
    operators::standing(&app, &caller, &cluster, &name).await.map(Json)
}

/// Compare an installation with the cluster at once, and repeat its access reviews
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/clusters/{cluster}/operators/{operator}/recheck")]
async fn recheck_installation(
    app: App,
    caller: Caller,
    At((cluster, name)): OnCluster,
) -> Result<HttpResponse> {
    operators::recheck(&app, &caller, &cluster, &name).await.map(no_content)
}

/// List what was found changed in an operator's objects, and put back
#[utoipa::path(params(Paging), responses((status = OK, body = Page<Repair>)))]
#[get("/clusters/{cluster}/operators/{operator}/drift")]
async fn list_operator_drift(
    app: App,
    caller: Caller,
    At((cluster, name)): OnCluster,
    paging: Paging,
) -> Result<Json<Page<Repair>>> {
    operators::repairs(&app, &caller, &cluster, &name, &paging).await.map(Json)
}

/// Pause the repair of an operator's objects, or resume it
#[utoipa::path(responses((status = NO_CONTENT)))]
#[put("/clusters/{cluster}/operators/{operator}/pause")]
async fn pause_installation(
    app: App,
    caller: Caller,
    At((cluster, name)): OnCluster,
    Json(pause): Json<Pause>,
) -> Result<HttpResponse> {
    operators::pause(&app, &caller, &cluster, &name, pause).await.map(no_content)
}

/// Revoke an operator from a namespace
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/clusters/{cluster}/namespaces/{namespace}/operators/{operator}")]
async fn revoke_operator(
    app: App,
    caller: Caller,
    Within(at, name): Within<OperatorName>,
) -> Result<HttpResponse> {
    namespaces::revoke_operator(&app, &caller, &at, &name).await.map(no_content)
}

/// Scan a cluster's CRDs for faults, and its kubelets and a kubectl for version skew
#[utoipa::path(responses((status = OK, body = Scan)))]
#[get("/clusters/{cluster}/scan")]
async fn scan_cluster(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
    Query(query): Query<ScanQuery>,
) -> Result<Json<Scan>> {
    operators::scan(&app, &caller, &name, &query).await.map(Json)
}
