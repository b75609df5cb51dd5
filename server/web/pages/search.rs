//! What the box in the navigation finds.

use super::prelude::*;
use crate::{
    app::search::{self, Found, Search},
    web::extract::Query,
};

pub fn routes() -> Vec<Route> {
    vec![get("/search", results)]
}

async fn results(visit: Visit, form: Form, Query(query): Query<Search>) -> Reply {
    render!(visit, form, "search.html", found: Found = search::search(&visit.app, &visit.caller, query).await?)
}
