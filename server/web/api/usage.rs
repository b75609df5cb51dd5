//! Usage history, prices and the showback.

use futures::stream;

use super::prelude::*;
use crate::{
    app::usage::{
        self, UnusedQuota, UsageDay, UsageFilter, prices,
        showback::{self, Showback, ShowbackQuery},
    },
    domain::{
        metering::Prices,
        values::names::{ClusterName, TenantName},
    },
};

pub fn routes(config: &mut Routes) {
    config.service(list_usage).service(export_usage).service(list_unused_quota);
    config.service(get_showback).service(export_showback).service(get_prices).service(put_prices);
}

/// List what namespaces were granted, requested and used, day by day
///
/// A day without samples has no item.
#[utoipa::path(params(UsageFilter, Paging), responses((status = OK, body = Page<UsageDay>)))]
#[get("/usage")]
async fn list_usage(
    app: App,
    caller: Caller,
    Query(filter): Query<UsageFilter>,
    paging: Paging,
) -> Result<Json<Page<UsageDay>>> {
    usage::days(&app, &caller, &filter, &paging).await.map(Json)
}

/// Export the usage history
#[utoipa::path(params(UsageFilter), responses((status = OK, body = String, content_type = "text/csv")))]
#[get("/usage.csv")]
async fn export_usage(app: App, caller: Caller, Query(filter): Query<UsageFilter>) -> HttpResponse {
    download::csv("usage.csv", usage::export(app, caller, filter))
}

/// List the quota that a tenant's namespaces hold and do not request at this moment
#[utoipa::path(params(Paging), responses((status = OK, body = Page<UnusedQuota>)))]
#[get("/tenants/{tenant}/unused-quota")]
async fn list_unused_quota(
    app: App,
    caller: Caller,
    At(name): At<TenantName>,
    paging: Paging,
) -> Result<Json<Page<UnusedQuota>>> {
    paging.slice(usage::unused_quota(&app, &caller, &name).await?).map(Json)
}

/// Read a month's use and its cost, by tenant, cluster or label
#[utoipa::path(params(ShowbackQuery), responses((status = OK, body = Showback)))]
#[get("/showback")]
async fn get_showback(
    app: App,
    caller: Caller,
    Query(query): Query<ShowbackQuery>,
) -> Result<Json<Showback>> {
    showback::get(&app, &caller, query).await.map(Json)
}

/// Export the showback
#[utoipa::path(params(ShowbackQuery), responses((status = OK, body = String, content_type = "text/csv")))]
#[get("/showback.csv")]
async fn export_showback(
    app: App,
    caller: Caller,
    Query(query): Query<ShowbackQuery>,
) -> Result<HttpResponse> {
    let found = showback::get(&app, &caller, query).await?;
    Ok(download::csv(&found.file_name(), stream::iter([Ok(found.to_csv())])))
}

/// Read a cluster's prices
#[utoipa::path(responses((status = OK, body = Prices)))]
#[get("/clusters/{cluster}/prices")]
async fn get_prices(app: App, caller: Caller, At(name): At<ClusterName>) -> Result<Tagged<Prices>> {
    prices::get(&app, &caller, &name).await.map(Tagged::from)
}

/// Replace a cluster's prices
///
/// They hold for all of this month and from then on. A closed month keeps its own.
#[utoipa::path(responses((status = OK, body = Prices)))]
#[put("/clusters/{cluster}/prices")]
async fn put_prices(
    app: App,
    Editor(caller): Editor,
    At(name): At<ClusterName>,
    Json(new): Json<Prices>,
) -> Result<Tagged<Prices>> {
    prices::put(&app, &caller, &name, new).await.map(Tagged::from)
}
