//! The dashboard, a file for each subject. `templates/` mirrors it.

mod account;
mod adoption;
mod api_docs;
mod assets;
mod audit;
mod automation;
mod channels;
mod chart;
mod cluster_names;
mod clusters;
mod confirmation;
pub(super) mod cookies;
mod declared;
mod denials;
mod doctor;
pub(super) mod failure;
mod form;
mod guardrails;
mod home;
mod ingest;
mod namespace_acts;
mod namespaces;
mod notices;
mod operators;
mod preflight;
mod profile_form;
mod profiles;
mod requests;
mod route;
mod saves;
mod search;
mod settings;
mod show;
mod sign_in;
mod single_sign_on;
mod suggestions;
mod tenants;
mod updates;
mod usage;
mod usage_chart;
mod users;
mod visit;
mod workflows;

use actix_web::{HttpResponse, middleware::from_fn, web};
pub(super) use form::{Form, read_fields};
pub use route::Route;

use super::middleware::session;
use crate::error::Error;

/// What each file of handlers works with.
mod prelude {
    pub(super) use serde_json::json;

    pub(super) use super::{
        chart,
        confirmation::Confirmation,
        form::{Form, must_be_free, read},
        route::{Route, form_at, get, post},
        show,
        visit::{Reply, Visit, render},
    };
    pub(super) use crate::{
        app::{Page, Paging},
        error::{Error, Result},
        web::{download, extract::At},
    };
}

pub fn routes() -> Vec<Route> {
    let subjects = [
        account::routes,
        adoption::routes,
        api_docs::routes,
        audit::routes,
        automation::routes,
        channels::routes,
        cluster_names::routes,
        clusters::routes,
        declared::routes,
        denials::routes,
        doctor::routes,
        guardrails::routes,
        home::routes,
        ingest::routes,
        namespace_acts::routes,
        namespaces::routes,
        notices::routes,
        operators::routes,
        preflight::routes,
        profiles::routes,
        requests::routes,
        saves::routes,
        search::routes,
        settings::routes,
        sign_in::routes,
        single_sign_on::routes,
        suggestions::routes,
        tenants::routes,
        updates::routes,
        usage::routes,
        users::routes,
        workflows::routes,
    ];
    subjects.into_iter().flat_map(|routes| routes()).collect()
}

pub(super) fn mount(config: &mut web::ServiceConfig) {
    let pages = routes()
        .into_iter()
        .fold(web::scope(""), |scope, route| scope.route(route.path, route.handler));
    let unrouted = web::to(async || Err::<HttpResponse, _>(Error::NotFound("page")));
    config.route("/static/{name}", web::get().to(assets::serve));
    config.service(pages.default_service(unrouted).wrap(from_fn(session::attend)));
}
