//! Suggestions to give back what goes unused.

use super::prelude::*;
use crate::{
    app::{
        requests::RequestView,
        suggestions::{
            self, Dismissal, SuggestionFilter, SuggestionList, SuggestionReason, SuggestionView,
            periods,
        },
    },
    domain::{suggestions::Periods, values::names::ClusterName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_suggestions).service(get_suggestion).service(request_suggestion);
    config.service(dismiss_suggestion).service(restore_suggestion).service(search_for_suggestions);
    config.service(get_suggestion_periods).service(put_suggestion_periods);
}

/// List suggestions, the largest first
#[utoipa::path(params(SuggestionFilter, Paging), responses((status = OK, body = SuggestionList)))]
#[get("/suggestions")]
async fn list_suggestions(
    app: App,
    caller: Caller,
    Query(filter): Query<SuggestionFilter>,
    paging: Paging,
) -> Result<Json<SuggestionList>> {
    suggestions::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Read a suggestion
#[utoipa::path(responses((status = OK, body = SuggestionView)))]
#[get("/suggestions/{id}")]
async fn get_suggestion(app: App, caller: Caller, At(id): At<i64>) -> Result<Json<SuggestionView>> {
    suggestions::get(&app, &caller, id).await.map(Json)
}

/// Make the request that a suggestion describes
///
/// Its evidence is checked now, and again at each approval. Where a request for it is pending, that
/// one is returned.
#[utoipa::path(responses((status = CREATED, body = RequestView)))]
#[post("/suggestions/{id}/request")]
async fn request_suggestion(
    app: App,
    caller: Caller,
    At(id): At<i64>,
    Json(reason): Json<SuggestionReason>,
) -> Result<Created<RequestView>> {
    suggestions::request(&app, &caller, id, reason).await.map(Created)
}

/// Dismiss a suggestion for a while
#[utoipa::path(responses((status = OK, body = SuggestionView)))]
#[post("/suggestions/{id}/dismiss")]
async fn dismiss_suggestion(
    app: App,
    caller: Caller,
    At(id): At<i64>,
    Json(dismissal): Json<Dismissal>,
) -> Result<Json<SuggestionView>> {
    suggestions::dismiss(&app, &caller, id, dismissal).await.map(Json)
}

/// Show a dismissed suggestion again
#[utoipa::path(responses((status = OK, body = SuggestionView)))]
#[post("/suggestions/{id}/restore")]
async fn restore_suggestion(
    app: App,
    caller: Caller,
    At(id): At<i64>,
) -> Result<Json<SuggestionView>> {
    suggestions::restore(&app, &caller, id).await.map(Json)
}

/// Search a cluster for suggestions now
#[utoipa::path(responses((status = NO_CONTENT)))]
#[post("/clusters/{cluster}/suggestions")]
async fn search_for_suggestions(
    app: App,
    caller: Caller,
    At(name): At<ClusterName>,
) -> Result<HttpResponse> {
    suggestions::look_again(&app, &caller, &name).await.map(no_content)
}

/// Read how long something must go unused before it is suggested
#[utoipa::path(responses((status = OK, body = Periods)))]
#[get("/settings/suggestions")]
async fn get_suggestion_periods(app: App, caller: Caller) -> Result<Tagged<Periods>> {
    periods::get(&app, &caller).await.map(Tagged::from)
}

/// Replace those periods
///
/// What is left out returns to its default.
#[utoipa::path(responses((status = OK, body = Periods)))]
#[put("/settings/suggestions")]
async fn put_suggestion_periods(
    app: App,
    Editor(caller): Editor,
    Json(new): Json<Periods>,
) -> Result<Tagged<Periods>> {
    periods::put(&app, &caller, new).await.map(Tagged::from)
}
