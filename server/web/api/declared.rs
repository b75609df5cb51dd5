//! Files that declare how Leasehold should be.

use serde_json::Value;

use super::{declared_schema, prelude::*};
use crate::app::declared::{self, Row, SetApplication};

pub fn routes(config: &mut Routes) {
    config.service(apply_file).service(export_declared).service(get_declared_schema);
}

/// Set up tenants, profiles, namespaces, access and more from a file
///
/// Each object stands or falls alone. What is on a cluster gets a request. A read-only token can do
/// a dry run.
#[utoipa::path(responses((status = OK, body = Page<Row>)))]
#[post("/apply")]
async fn apply_file(
    app: App,
    caller: Caller,
    Json(application): Json<SetApplication>,
) -> Result<Json<Page<Row>>> {
    declared::apply_set(&app, &caller, application).await.map(Page::from).map(Json)
}

/// Download today's set-up as a file to apply
///
/// It holds no credentials, and applying it changes nothing.
#[utoipa::path(responses((status = OK, content_type = "application/yaml")))]
#[get("/declared")]
async fn export_declared(app: App, caller: Caller) -> Result<HttpResponse> {
    Ok(download::yaml("leasehold.yaml", declared::export(&app, &caller).await?))
}

/// The JSON Schema of such files, for editors
#[utoipa::path(responses((status = OK, body = Object)))]
#[get("/declared.schema.json")]
async fn get_declared_schema() -> Json<&'static Value> {
    Json(declared_schema::document())
}
