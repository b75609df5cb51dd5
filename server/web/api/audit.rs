//! The audit trail and the access review.

use serde::Deserialize;
use utoipa::IntoParams;

use super::prelude::*;
use crate::app::{
    audit::{self, AccessFilter, AuditEntry, AuditFilter, ReviewedHolding, TrailFilter},
    namespaces::{self, OverdueRight},
};

pub fn routes(config: &mut Routes) {
    config.service(list_audit).service(export_audit).service(list_access);
    config.service(export_access).service(list_overdue);
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct About {
    /// A whole target such as `eu-1/search-dev` or `request 12`, or its last word.
    target: Option<String>,
}

/// Read the audit trail, newest first
#[utoipa::path(params(AuditFilter, About, Paging), responses((status = OK, body = Page<AuditEntry>)))]
#[get("/audit")]
async fn list_audit(
    app: App,
    caller: Caller,
    Query(rest): Query<AuditFilter>,
    Query(About { target }): Query<About>,
    paging: Paging,
) -> Result<Json<Page<AuditEntry>>> {
    audit::trail(&app, &caller, TrailFilter { rest, target }, &paging).await.map(Json)
}

/// Export the audit trail
#[utoipa::path(params(AuditFilter, About), responses((status = OK, body = String, content_type = "text/csv")))]
#[get("/audit.csv")]
async fn export_audit(
    app: App,
    caller: Caller,
    Query(rest): Query<AuditFilter>,
    Query(About { target }): Query<About>,
) -> Result<HttpResponse> {
    let filter = TrailFilter { rest, target };
    Ok(download::csv("audit.csv", audit::export_trail(app, caller, filter).await?))
}

/// Review who holds which role where, now or at a past time
#[utoipa::path(
    params(AccessFilter, Paging),
    responses((status = OK, body = Page<ReviewedHolding>)),
)]
#[get("/access")]
async fn list_access(
    app: App,
    caller: Caller,
    Query(filter): Query<AccessFilter>,
    paging: Paging,
) -> Result<Json<Page<ReviewedHolding>>> {
    audit::review_with_overdue(&app, &caller, &filter, &paging).await.map(Json)
}

/// Export the access review
#[utoipa::path(params(AccessFilter), responses((status = OK, body = String, content_type = "text/csv")))]
#[get("/access.csv")]
async fn export_access(
    app: App,
    caller: Caller,
    Query(filter): Query<AccessFilter>,
) -> Result<HttpResponse> {
    Ok(download::csv("access.csv", audit::export_review(app, caller, filter).await?))
}

/// List the grants and exceptions that are past their end and still on a cluster, oldest first
#[utoipa::path(params(Paging), responses((status = OK, body = Page<OverdueRight>)))]
#[get("/access/overdue")]
async fn list_overdue(
    app: App,
    caller: Caller,
    paging: Paging,
) -> Result<Json<Page<OverdueRight>>> {
    namespaces::overdue(&app, &caller, &paging).await.map(Json)
}
