//! Requests of every kind, and the answers to them.

use serde_json::Value;

use super::prelude::*;
use crate::{
    app::requests::{
        self, BulkDecision, Comment, Decided, Decision, Preview, RequestFilter, RequestReport,
        RequestView, Verdict,
    },
    domain::requests::{Draft, RequestId},
};

pub fn routes(config: &mut Routes) {
    config.service(list_requests).service(create_request).service(preview_request);
    config.service(decide_requests).service(get_request).service(edit_request);
    config.service(approve_request).service(reject_request).service(request_changes);
    config.service(withdraw_request).service(comment_on_request);
}

/// List requests, newest first
#[utoipa::path(params(RequestFilter, Paging), responses((status = OK, body = Page<RequestView>)))]
#[get("/requests")]
async fn list_requests(
    app: App,
    caller: Caller,
    Query(filter): Query<RequestFilter>,
    paging: Paging,
) -> Result<Json<Page<RequestView>>> {
    requests::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Make a request
#[utoipa::path(request_body = Draft, responses((status = CREATED, body = RequestView)))]
#[post("/requests")]
async fn create_request(
    app: App,
    caller: Caller,
    Json(draft): Json<Value>,
) -> Result<Created<RequestView>> {
    requests::submit(&app, &caller, Draft::read(draft)?).await.map(Created)
}

/// What a request would change and who would approve it, without making it
#[utoipa::path(request_body = Draft, responses((status = OK, body = Preview)))]
#[post("/requests/preview")]
async fn preview_request(
    app: App,
    caller: Caller,
    Json(draft): Json<Value>,
) -> Result<Json<Preview>> {
    requests::preview(&app, &caller, &Draft::read(draft)?).await.map(Json)
}

/// Give one verdict on many requests
///
/// Each stands or falls alone.
#[utoipa::path(responses((status = OK, body = Page<Decided>)))]
#[post("/requests/decisions")]
async fn decide_requests(
    app: App,
    caller: Caller,
    Json(bulk): Json<BulkDecision>,
) -> Result<Json<Page<Decided>>> {
    requests::decide_all(&app, &caller, bulk).await.map(Page::from).map(Json)
}

/// Read a request, with its timeline
#[utoipa::path(responses((status = OK, body = RequestReport)))]
#[get("/requests/{id}")]
async fn get_request(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
) -> Result<Tagged<RequestReport>> {
    let view = requests::report(&app, &caller, id).await?;
    Ok(Tagged::by(view, |view| &view.detail.request.draft))
}

/// Edit your pending request
///
/// It is routed as a new request would be, so the approvals given are void. Its expiry stays.
#[utoipa::path(request_body = Draft, responses((status = OK, body = RequestView)))]
#[put("/requests/{id}")]
async fn edit_request(
    app: App,
    Editor(caller): Editor,
    At(id): At<RequestId>,
    Json(draft): Json<Value>,
) -> Result<Tagged<RequestView>> {
    let view = requests::edit(&app, &caller, id, Draft::read(draft)?).await?;
    Ok(Tagged::by(view, |view| &view.draft))
}

/// Approve a request
///
/// A stale digest or a spent budget is 409.
#[utoipa::path(responses((status = OK, body = RequestView)))]
#[post("/requests/{id}/approve")]
async fn approve_request(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
    Json(decision): Json<Decision>,
) -> Result<Json<RequestView>> {
    requests::decide(&app, &caller, id, Verdict::Approve, decision).await.map(Json)
}

/// Reject a request
#[utoipa::path(responses((status = OK, body = RequestView)))]
#[post("/requests/{id}/reject")]
async fn reject_request(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
    Json(decision): Json<Decision>,
) -> Result<Json<RequestView>> {
    requests::decide(&app, &caller, id, Verdict::Reject, decision).await.map(Json)
}

/// Ask a request's author for changes
#[utoipa::path(responses((status = OK, body = RequestView)))]
#[post("/requests/{id}/request-changes")]
async fn request_changes(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
    Json(decision): Json<Decision>,
) -> Result<Json<RequestView>> {
    requests::decide(&app, &caller, id, Verdict::RequestChanges, decision).await.map(Json)
}

/// Withdraw a request
#[utoipa::path(responses((status = OK, body = RequestView)))]
#[post("/requests/{id}/withdraw")]
async fn withdraw_request(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
    Json(decision): Json<Decision>,
) -> Result<Json<RequestView>> {
    requests::decide(&app, &caller, id, Verdict::Withdraw, decision).await.map(Json)
}

/// Comment on a request
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/requests/{id}/comments")]
async fn comment_on_request(
    app: App,
    caller: Caller,
    At(id): At<RequestId>,
    Json(comment): Json<Comment>,
) -> Result<HttpResponse> {
    requests::comment(&app, &caller, id, comment).await.map(no_content)
}
