//! Files that declare how Leasehold should be.

use super::prelude::*;
use crate::app::declared::{self, Application, ObjectOutcome};

pub fn routes(config: &mut Routes) {
    config.service(apply_file);
}

/// Set up guardrails, profiles, tenants, workflows and namespaces from a file
///
/// Each object stands or falls alone. A namespace gets a request. A read-only token can do a dry
/// run.
#[utoipa::path(responses((status = OK, body = Page<ObjectOutcome>)))]
#[post("/apply")]
async fn apply_file(
    app: App,
    caller: Caller,
    Json(application): Json<Application>,
) -> Result<Json<Page<ObjectOutcome>>> {
    declared::apply(&app, &caller, application).await.map(Page::from).map(Json)
}
