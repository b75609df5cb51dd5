//! The REST API's reference, drawn from its OpenAPI document. Like that, it needs no sign-in.

mod reference;

use actix_web::{HttpRequest, http::StatusCode};
use askama::Template;

use self::reference::Reference;
use super::{prelude::*, visit::html};

pub fn routes() -> Vec<Route> {
    vec![get("/api/docs", page), get("/api/docs/{subject}", page)]
}

#[derive(Template)]
#[template(path = "api_docs/guest.html")]
struct ForGuest {
    reference: Reference,
}

async fn page(visit: Option<Visit>, form: Form, request: HttpRequest) -> Reply {
    let subject = request.match_info().get("subject").map(String::from);
    let reference = Reference::of(subject).ok_or(Error::NotFound("subject"))?;
    match visit {
        Some(visit) => render!(visit, form, "api_docs/page.html", reference: Reference = reference),
        None => html(StatusCode::OK, &ForGuest { reference }),
    }
}
