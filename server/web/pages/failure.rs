//! Shows an error as a page, and sends whoever is not signed in to sign in.

use actix_web::{
    FromRequest, HttpRequest, HttpResponse, ResponseError,
    dev::ServiceResponse,
    http::{
        StatusCode,
        header::{self, HeaderName, HeaderValue},
    },
};
use askama::Template;

use super::{prelude::*, visit};
use crate::web::{admission::Refusal, extract, problem};

#[derive(Template)]
#[template(path = "failure/guest.html")]
struct ForGuest<'a> {
    title: &'a str,
    message: String,
}

/// What a page says of an error or a refusal.
struct Failure {
    status: StatusCode,
    message: String,
    retry_after: Option<u64>,
}

impl Failure {
    fn of_error(error: &Error) -> Self {
        let retry_after = problem::retry_after(error);
        Self { status: error.status_code(), message: error.to_string(), retry_after }
    }

    fn of_refusal(refusal: &Refusal) -> Self {
        let retry_after = refusal.retry_after;
        Self { status: refusal.status_code(), message: refusal.to_string(), retry_after }
    }

    fn title(&self) -> &'static str {
        self.status.canonical_reason().unwrap_or_default()
    }

    /// Without the navigation, which needs to know who is signed in.
    fn for_guest(&self) -> Reply {
        let view = ForGuest { title: self.title(), message: self.message.clone() };
        visit::html(self.status, &view).map(|page| self.finish(page))
    }

    fn for_visitor(&self, visit: Visit, form: Form) -> Reply {
        let page = render!(
            visit,
            form,
            "failure/page.html",
            title: &'a str = self.title(),
            message: String = self.message.clone(),
        );
        page.map(|page| self.finish(page))
    }

    fn finish(&self, mut page: HttpResponse) -> HttpResponse {
        *page.status_mut() = self.status;
        problem::advise_retry(&mut page, self.retry_after);
        page
    }
}

/// The reply keeps its error, so that the cause is still logged.
pub fn as_page(response: ServiceResponse) -> Result<ServiceResponse> {
    let Some(error) = response.response().error() else { return Ok(response) };
    let failure = match (error.as_error::<Error>(), error.as_error::<Refusal>()) {
        (Some(error), _) => Failure::of_error(error),
        (None, Some(refusal)) => Failure::of_refusal(refusal),
        (None, None) => return Ok(response),
    };
    let (page, body) = page(response.request(), &failure)?.into_parts();
    Ok(response.map_body(|head, _| {
        head.status = page.status();
        head.headers = page.headers().clone();
        body
    }))
}

pub fn for_guest(error: &Error) -> Reply {
    Failure::of_error(error).for_guest()
}

fn page(request: &HttpRequest, failure: &Failure) -> Reply {
    if failure.status == StatusCode::UNAUTHORIZED {
        return Ok(to_sign_in(request));
    }
    let mut page = match (Visit::extract(request).into_inner(), Form::extract(request).into_inner())
    {
        (Ok(visit), Ok(form)) => failure.for_visitor(visit, form)?,
        (Err(_), _) | (_, Err(_)) => failure.for_guest()?,
    };
    // A page that refreshes itself must not go on showing what is gone, or no longer theirs.
    let is_refresh = extract::is_htmx(request) && request.method().is_safe();
    if is_refresh && matches!(failure.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
        reload(&mut page);
    }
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
