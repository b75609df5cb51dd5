//! The audit trail and the access review, and their exports.

use super::prelude::*;
use crate::{
    app::{
        audit::{self, AccessFilter, AuditEntry, AuditFilter, ReviewedHolding, TrailFilter},
        namespaces::{self, OverdueRight},
    },
    web::extract::Query,
};

pub fn routes() -> Vec<Route> {
    vec![
        get("/audit", trail),
        get("/audit.csv", export_trail),
        get("/access", review),
        get("/access.csv", export_review),
    ]
}

async fn trail(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let target = form.value("target").map(String::from);
    let find = async |rest| {
        audit::trail(&visit.app, &visit.caller, TrailFilter { rest, target }, &paging).await
    };
    let found = form.listing(find).await?;
    render!(visit, form, "audit/trail.html", entries: Page<AuditEntry> = found)
}

async fn review(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let found = form
        .listing(async |filter| audit::review_with_overdue(app, caller, &filter, &paging).await)
        .await?;
    // The list of what is overdue now has no filters, and would mislead beside a filtered review.
    let mut overdue = Page::from(Vec::new());
    if visit.query.is_empty() {
        overdue = namespaces::overdue(app, caller, &Paging::default()).await?;
    }
    render!(
        visit,
        form,
        "audit/review.html",
        holdings: Page<ReviewedHolding> = found,
        overdue: Page<OverdueRight> = overdue,
    )
}

async fn export_trail(visit: Visit, form: Form, Query(rest): Query<AuditFilter>) -> Reply {
    let filter = TrailFilter { rest, target: form.value("target").map(String::from) };
    Ok(download::csv("audit.csv", audit::export_trail(visit.app, visit.caller, filter).await?))
}

async fn export_review(visit: Visit, Query(filter): Query<AccessFilter>) -> Reply {
    Ok(download::csv("access.csv", audit::export_review(visit.app, visit.caller, filter).await?))
}
