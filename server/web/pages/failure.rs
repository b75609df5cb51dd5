//! Shows an error as a page, and sends whoever is not signed in to sign in.

use actix_web::{
    FromRequest, HttpRequest, HttpResponse, ResponseError,
    dev::ServiceResponse,
    http::header::{self, HeaderName, HeaderValue},
};
use askama::Template;

use super::{prelude::*, visit};
use crate::web::{extract, problem};

#[derive(Template)]
#[template(path = "failure/guest.html")]
struct ForGuest<'a> {
    title: &'a str,
    message: String,
}

/// The reply keeps its error, so that the cause is still logged.
pub fn as_page(response: ServiceResponse) -> Result<ServiceResponse> {
    let Some(error) = response.response().error().and_then(|error| error.as_error::<Error>())
    else {
        return Ok(response);
    };
    let (page, body) = page(response.request(), error)?.into_parts();
    Ok(response.map_body(|head, _| {
        (head.status, head.headers) = (page.status(), page.headers().clone());
        body
    }))
}

fn page(request: &HttpRequest, error: &Error) -> Reply {
    let (title, message) =
        (error.status_code().canonical_reason().unwrap_or_default(), error.to_string());
    let mut page = match (
        error,
        Visit::extract(request).into_inner(),
        Form::extract(request).into_inner(),
    ) {
        (Error::Unauthorized(_), ..) => return Ok(to_sign_in(request)),
        (_, Ok(visit), Ok(form)) => {
            render!(visit, form, "failure/page.html", title: &'a str = title, message: String = message)?
        }
        _ => for_guest(error)?,
    };
    *page.status_mut() = error.status_code();
    problem::advise_retry(&mut page, problem::retry_after(error));
    // A page that refreshes itself must not go on showing what is gone, or no longer theirs.
    let is_refresh = extract::is_htmx(request) && request.method().is_safe();
    if is_refresh && matches!(error, Error::NotFound(_) | Error::Forbidden(_)) {
        reload(&mut page);
    }
    Ok(page)
}

/// The page without the navigation, which needs to know who is signed in.
pub fn for_guest(error: &Error) -> Reply {
    let title = error.status_code().canonical_reason().unwrap_or_default();
    let mut page =
        visit::html(error.status_code(), &ForGuest { title, message: error.to_string() })?;
    problem::advise_retry(&mut page, problem::retry_after(error));
    Ok(page)
}

/// Has htmx load the whole page again. A browser that opens the page itself ignores this.
pub(super) fn reload(reply: &mut HttpResponse) {
    let name = HeaderName::from_static("hx-refresh");
    reply.headers_mut().insert(name, HeaderValue::from_static("true"));
}

fn to_sign_in(request: &HttpRequest) -> HttpResponse {
    if extract::is_htmx(request) {
        let challenge = (header::WWW_AUTHENTICATE, "Bearer");
        let mut reply = HttpResponse::Unauthorized().insert_header(challenge).finish();
        reload(&mut reply);
        return reply;
    }
    match request.uri().path_and_query().filter(|here| request.method().is_safe() && *here != "/") {
        Some(here) => visit::redirect(&show::link("/sign-in", [("next", here.as_str())])).finish(),
        None => visit::redirect("/sign-in").finish(),
    }
}
