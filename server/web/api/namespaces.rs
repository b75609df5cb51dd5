//! Managed namespaces, their revisions and their downloads.

use super::prelude::*;
use crate::{
    app::namespaces::{
        self, AccountToken, Address, NamespaceFilter, NamespaceReport, NamespaceSummary,
        NewAccountToken, Protection, RevisionSummary, RevisionView,
    },
    domain::{requests::RequestId, tenancy::adoption::Survey},
    web::extract::Within,
};

pub fn routes(config: &mut Routes) {
    config.service(list_namespaces).service(get_namespace).service(get_bundle);
    config.service(list_revisions).service(get_revision).service(get_revision_bundle);
    config.service(get_kubeconfig).service(survey_namespace).service(create_account_token);
    config.service(revoke_grant).service(protect_namespace).service(restore_namespace);
}

/// List namespaces
#[utoipa::path(params(NamespaceFilter, Paging), responses((status = OK, body = Page<NamespaceSummary>)))]
#[get("/namespaces")]
async fn list_namespaces(
    app: App,
    caller: Caller,
    Query(filter): Query<NamespaceFilter>,
    paging: Paging,
) -> Result<Json<Page<NamespaceSummary>>> {
    namespaces::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Read a namespace's state
#[utoipa::path(responses((status = OK, body = NamespaceReport)))]
#[get("/clusters/{cluster}/namespaces/{namespace}")]
async fn get_namespace(
    app: App,
    caller: Caller,
    At(at): At<Address>,
) -> Result<Json<NamespaceReport>> {
    namespaces::report(&app, &caller, &at).await.map(Json)
}

/// Download a namespace's current bundle
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/clusters/{cluster}/namespaces/{namespace}/bundle")]
async fn get_bundle(app: App, caller: Caller, At(at): At<Address>) -> Result<HttpResponse> {
    Ok(download::yaml(
        &format!("{}.yaml", at.namespace),
        namespaces::bundle(&app, &caller, &at, None).await?,
    ))
}

/// List a namespace's revisions
#[utoipa::path(params(Paging), responses((status = OK, body = Page<RevisionSummary>)))]
#[get("/clusters/{cluster}/namespaces/{namespace}/revisions")]
async fn list_revisions(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    paging: Paging,
) -> Result<Json<Page<RevisionSummary>>> {
    namespaces::history(&app, &caller, &at, &paging).await.map(Json)
}

/// Read a revision, with what it changed
#[utoipa::path(responses((status = OK, body = RevisionView)))]
#[get("/clusters/{cluster}/namespaces/{namespace}/revisions/{number}")]
async fn get_revision(
    app: App,
    caller: Caller,
    Within(at, number): Within<i32>,
) -> Result<Json<RevisionView>> {
    namespaces::revision(&app, &caller, &at, number).await.map(Json)
}

/// Download a revision's bundle
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/clusters/{cluster}/namespaces/{namespace}/revisions/{number}/bundle")]
async fn get_revision_bundle(
    app: App,
    caller: Caller,
    Within(at, number): Within<i32>,
) -> Result<HttpResponse> {
    let bundle = namespaces::bundle(&app, &caller, &at, Some(number)).await?;
    Ok(download::yaml(&format!("{}-{number}.yaml", at.namespace), bundle))
}

/// Download your kubeconfig for a namespace
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/clusters/{cluster}/namespaces/{namespace}/kubeconfig")]
async fn get_kubeconfig(app: App, caller: Caller, At(at): At<Address>) -> Result<HttpResponse> {
    Ok(download::yaml("kubeconfig.yaml", namespaces::kubeconfig(&app, &caller, &at).await?))
}

/// What a namespace holds now, and what its profile would refuse
#[utoipa::path(responses((status = OK, body = Survey)))]
#[get("/clusters/{cluster}/namespaces/{namespace}/survey")]
async fn survey_namespace(app: App, caller: Caller, At(at): At<Address>) -> Result<Json<Survey>> {
    namespaces::survey(&app, &caller, &at).await.map(Json)
}

/// Get a short-lived token of a ServiceAccount
#[utoipa::path(responses((status = CREATED, body = AccountToken)))]
#[post("/clusters/{cluster}/namespaces/{namespace}/tokens")]
async fn create_account_token(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    Json(new): Json<NewAccountToken>,
) -> Result<Created<AccountToken>> {
    namespaces::account_token(&app, &caller, &at, new).await.map(Created)
}

/// Revoke the grant that a request made
///
/// `id` is the request's.
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/clusters/{cluster}/namespaces/{namespace}/grants/{id}")]
async fn revoke_grant(
    app: App,
    caller: Caller,
    Within(at, id): Within<RequestId>,
) -> Result<HttpResponse> {
    namespaces::revoke(&app, &caller, &at, id).await.map(no_content)
}

/// Protect a namespace from release, or lift that
#[utoipa::path(responses((status = NO_CONTENT)))]
#[put("/clusters/{cluster}/namespaces/{namespace}/protection")]
async fn protect_namespace(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    Json(protection): Json<Protection>,
) -> Result<HttpResponse> {
    namespaces::protect(&app, &caller, &at, protection).await.map(no_content)
}

/// Call off a release during its grace period
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/clusters/{cluster}/namespaces/{namespace}/restore")]
async fn restore_namespace(app: App, caller: Caller, At(at): At<Address>) -> Result<HttpResponse> {
    namespaces::restore(&app, &caller, &at).await.map(no_content)
}
