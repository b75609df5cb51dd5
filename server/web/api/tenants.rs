//! Tenants.

use super::prelude::*;
use crate::{
    app::tenants::{self, ChangedTenant, TenantFilter, TenantPatch, TenantView},
    domain::{tenancy::tenant::NewTenant, values::names::TenantName},
};

pub fn routes(config: &mut Routes) {
    config.service(list_tenants).service(create_tenant).service(get_tenant);
    config.service(update_tenant).service(delete_tenant);
}

/// List tenants
#[utoipa::path(params(TenantFilter, Paging), responses((status = OK, body = Page<TenantView>)))]
#[get("/tenants")]
async fn list_tenants(
    app: App,
    caller: Caller,
    Query(filter): Query<TenantFilter>,
    paging: Paging,
) -> Result<Json<Page<TenantView>>> {
    tenants::list(&app, &caller, &filter, &paging).await.map(Json)
}

/// Create a tenant
#[utoipa::path(responses((status = CREATED, body = TenantView)))]
#[post("/tenants")]
async fn create_tenant(
    app: App,
    caller: Caller,
    Json(new): Json<NewTenant>,
) -> Result<Created<TenantView>> {
    tenants::create(&app, &caller, new).await.map(Created)
}

/// Read a tenant, with its use of its budget
#[utoipa::path(responses((status = OK, body = TenantView)))]
#[get("/tenants/{tenant}")]
async fn get_tenant(
    app: App,
    caller: Caller,
    At(name): At<TenantName>,
) -> Result<Tagged<TenantView>> {
    let view = tenants::get(&app, &caller, &name).await?;
    Ok(Tagged::by(view, |view| &view.tenant))
}

/// Change a tenant's people, budget, labels or params for guardrails
#[utoipa::path(responses((status = OK, body = ChangedTenant)))]
#[patch("/tenants/{tenant}")]
async fn update_tenant(
    app: App,
    Editor(caller): Editor,
    At(name): At<TenantName>,
    Json(patch): Json<TenantPatch>,
) -> Result<Tagged<ChangedTenant>> {
    let changed = tenants::update_with_warnings(&app, &caller, &name, patch).await?;
    Ok(Tagged::by(changed, |changed| &changed.view.tenant))
}

/// Delete a tenant that has no namespaces
///
/// Its automation accounts go with it. Its requests and its audit trail stay.
#[utoipa::path(responses((status = NO_CONTENT)))]
#[delete("/tenants/{tenant}")]
async fn delete_tenant(
    app: App,
    Editor(caller): Editor,
    At(name): At<TenantName>,
) -> Result<HttpResponse> {
    tenants::delete(&app, &caller, &name).await.map(no_content)
}
