//! REST under `/api/v1`, a file for each subject. Registering a route also puts it in the OpenAPI
//! document.

mod account;
mod audit;
mod automation;
mod channels;
mod clusters;
mod conditional;
mod declared;
mod declared_schema;
mod deliveries;
mod denials;
mod doctor;
mod fleet;
mod guardrails;
mod ingest;
mod json;
mod limits;
mod namespaces;
mod openapi;
mod operators;
mod profiles;
mod requests;
mod routes;
mod saves;
mod search;
mod settings;
mod suggestions;
mod tenants;
mod updates;
mod usage;
mod users;
mod workflows;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
    middleware::from_fn,
    web,
};
pub use openapi::document;

use self::routes::Routes;
use super::{extract, middleware::bearer, problem};
use crate::error::{Error, Result};

pub(super) const ROOT: &str = "/api/v1";

/// What each file of handlers works with.
mod prelude {
    pub use actix_web::{HttpResponse, delete, get, patch, post, put};

    pub use super::{
        conditional::{Editor, Tagged},
        json::{Created, Json, no_content},
        routes::Routes,
    };
    pub(super) use crate::{
        access::Caller,
        app::{App, Page, Paging},
        error::Result,
        web::{
            download,
            extract::{At, Query},
        },
    };
}

fn routes(config: &mut Routes) {
    for routes in [
        account::routes,
        audit::routes,
        automation::routes,
        channels::routes,
        clusters::routes,
        declared::routes,
        deliveries::routes,
        denials::routes,
        doctor::routes,
        fleet::routes,
        guardrails::routes,
        ingest::routes,
        limits::routes,
        namespaces::routes,
        openapi::routes,
        operators::routes,
        profiles::routes,
        requests::routes,
        saves::routes,
        search::routes,
        settings::routes,
        suggestions::routes,
        tenants::routes,
        updates::routes,
        usage::routes,
        users::routes,
        workflows::routes,
    ] {
        routes(config);
    }
}

pub(super) fn mount(config: &mut web::ServiceConfig) {
    let scope = web::scope(ROOT).configure(|config| routes(&mut Routes::Served(config)));
    config.service(scope.default_service(web::to(unrouted)).wrap(from_fn(bearer::authenticate)));
}

/// What a route asks of its caller.
pub(super) enum Guard {
    Open,
    Password,
    /// A cluster's ingest token or an admin's, which the handler checks before it admits the call.
    Ingest,
    Token {
        writes: bool,
    },
}

pub(super) fn guard(method: &Method, route: &str) -> Guard {
    match (method.as_str(), route.strip_prefix(ROOT).unwrap_or(route)) {
        (_, "/openapi.json" | "/declared.schema.json") | ("POST", "/logins") => Guard::Open,
        ("POST", "/tokens") => Guard::Password,
        ("POST", "/clusters/{cluster}/audit") => Guard::Ingest,
        // These only work something out. `/apply` refuses a read-only token anything but a dry run.
        (
            "POST",
            "/apply"
            | "/denials/explain"
            | "/requests/preview"
            | "/workflows/trial"
            | "/workflow-matches"
            | "/profiles/{profile}/impact"
            | "/guardrail-trials"
            | "/clusters/{cluster}/namespaces/{namespace}/preflight",
        ) => Guard::Token { writes: false },
        _ => Guard::Token { writes: !method.is_safe() },
    }
}

async fn unrouted(request: HttpRequest) -> Result<HttpResponse> {
    let methods =
        extract::route(&request).and_then(|route| openapi::methods(route.strip_prefix(ROOT)?));
    let methods = methods.ok_or(Error::NotFound("route"))?;
    let mut response =
        problem::respond(StatusCode::METHOD_NOT_ALLOWED, format!("Use {methods}."), Vec::new());
    response.headers_mut().insert(header::ALLOW, methods.try_into().map_err(anyhow::Error::from)?);
    Ok(response)
}
