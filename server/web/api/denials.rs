//! What the clusters refused.

use super::prelude::*;
use crate::{
    app::{
        denials::{
            self, DenialDetail, DenialFilter, DenialView, Paste, RemedyOptions, StateChange, Trends,
        },
        namespaces::Address,
        requests::RequestView,
    },
    domain::denials::read::Explained,
};

pub fn routes(config: &mut Routes) {
    config.service(list_denials).service(denial_trends).service(explain_text).service(paste_log);
    config.service(get_denial).service(change_denial).service(request_remedy);
}

/// List denials, the open ones first and then the most recently seen
#[utoipa::path(params(DenialFilter, Paging), responses((status = OK, body = Page<DenialView>)))]
#[get("/denials")]
async fn list_denials(
    app: App,
    caller: Caller,
    Query(filter): Query<DenialFilter>,
    paging: Paging,
) -> Result<Json<Page<DenialView>>> {
    denials::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Count the refusals of the last 30 days, by tenant and by rule
#[utoipa::path(params(DenialFilter), responses((status = OK, body = Trends)))]
#[get("/denials/trends")]
async fn denial_trends(
    app: App,
    caller: Caller,
    Query(filter): Query<DenialFilter>,
) -> Result<Json<Trends>> {
    denials::trends(&app, &caller, &filter).await.map(Json)
}

/// Find the denials in any text, and store nothing
#[utoipa::path(responses((status = OK, body = Explained)))]
#[post("/denials/explain")]
async fn explain_text(caller: Caller, Json(paste): Json<Paste>) -> Result<Json<Explained>> {
    denials::explain(&caller, paste).await.map(Json)
}

/// File the denials in a pasted log under a namespace
#[utoipa::path(responses((status = OK, body = Page<DenialView>)))]
#[post("/clusters/{cluster}/namespaces/{namespace}/denials")]
async fn paste_log(
    app: App,
    caller: Caller,
    At(at): At<Address>,
    Json(paste): Json<Paste>,
) -> Result<Json<Page<DenialView>>> {
    denials::paste(&app, &caller, &at, paste).await.map(Page::from).map(Json)
}

/// Read a denial
#[utoipa::path(responses((status = OK, body = DenialDetail)))]
#[get("/denials/{id}")]
async fn get_denial(app: App, caller: Caller, At(id): At<i64>) -> Result<Json<DenialDetail>> {
    denials::get(&app, &caller, id).await.map(Json)
}

/// Mute, resolve or reopen a denial
#[utoipa::path(responses((status = OK, body = DenialDetail)))]
#[patch("/denials/{id}")]
async fn change_denial(
    app: App,
    caller: Caller,
    At(id): At<i64>,
    Json(change): Json<StateChange>,
) -> Result<Json<DenialDetail>> {
    denials::change(&app, &caller, id, change).await.map(Json)
}

/// Make the request that a denial's remedy describes, or return the one that is under way
#[utoipa::path(responses((status = CREATED, body = RequestView)))]
#[post("/denials/{id}/request")]
async fn request_remedy(
    app: App,
    caller: Caller,
    At(id): At<i64>,
    Json(options): Json<RemedyOptions>,
) -> Result<Created<RequestView>> {
    denials::request_remedy(&app, &caller, id, options).await.map(Created)
}
