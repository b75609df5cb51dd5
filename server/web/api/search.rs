//! The search.

use super::prelude::*;
use crate::app::search::{self, Found, Search};

pub fn routes(config: &mut Routes) {
    config.service(search_all);
}

/// Search tenants, namespaces and requests
#[utoipa::path(params(Search), responses((status = OK, body = Found)))]
#[get("/search")]
async fn search_all(app: App, caller: Caller, Query(query): Query<Search>) -> Result<Json<Found>> {
    search::search(&app, &caller, query).await.map(Json)
}
