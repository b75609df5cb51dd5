//! Stands before every page: finds the session, admits the call, checks a form's CSRF token, takes each form once,
//! and turns errors into pages.

use actix_web::{
    HttpMessage, HttpRequest, ResponseError,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    http::StatusCode,
    middleware::Next,
};

use super::repeats;
use crate::{
    access::{Caller, secrets},
    app::account,
    error::Error,
    web::{
        admission::{self, Admitted},
        extract,
        pages::{Form, cookies, failure, read_fields},
    },
};

pub async fn attend(
    mut request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    // Before sign-in the cookie names no session, and only ties the sign-in form to this browser.
    let known = request.cookie(cookies::SESSION).map(|cookie| cookie.value().to_owned());
    let cookie = known.clone().unwrap_or_else(secrets::generate);
    let token = secrets::csrf_token(&cookie);
    request.extensions_mut().insert(Form::fresh(&token, Vec::new()));
    let mut response = match enter(&mut request, known.as_deref()).await {
        Ok(admitted) => admitted.run(handle(&cookie, &token, request, next)).await?,
        Err(error) => request.error_response(error),
    };
    response = failure::as_page(response)?;
    let (request, app) = (response.request().clone(), extract::app(response.request()));
    let reply = response.response_mut();
    let sets =
        |reply: &actix_web::HttpResponse, name| reply.cookies().any(|cookie| cookie.name() == name);
    if known.is_none() && request.method().is_safe() && !sets(reply, cookies::SESSION) {
        reply.add_cookie(&cookies::session(&app, cookie))?;
    }
    if cookies::flash_of(&request).is_some() && !sets(reply, cookies::FLASH) {
        reply.add_removal_cookie(&cookies::flash(&app, ""))?;
    }
    Ok(response)
}

async fn enter(request: &mut ServiceRequest, cookie: Option<&str>) -> actix_web::Result<Admitted> {
    if let Some(cookie) = cookie {
        let app = extract::app(request.request());
        match admission::identify(request.request(), account::by_session(&app, cookie)).await {
            Ok(caller) => drop(request.extensions_mut().insert(caller)),
            Err(Error::Unauthorized(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    // Whose session ended over a long form is told that, and not a stranger's lower limit.
    let is_signed_out = !request.extensions().contains::<Caller>() && request.path() != "/sign-in";
    match admission::admit(request).await {
        Ok(admitted) => Ok(admitted),
        Err(refusal) if is_signed_out && refusal.status_code() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Error::Unauthorized("Sign in first.").into())
        }
        Err(refusal) => Err(refusal.into()),
    }
}

async fn handle(
    cookie: &str,
    token: &str,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    match form(request.request(), token).await {
        Ok(form) => drop(request.extensions_mut().insert(form)),
        Err(error) => return Ok(request.error_response(error)),
    }
    repeats::once(cookie, request, next).await
}

async fn form(request: &HttpRequest, token: &str) -> actix_web::Result<Form> {
    if request.method().is_safe() {
        return Ok(Form::fresh(token, extract::query(request)?));
    }
    let pairs = admission::parse_body(request, read_fields).await?;
    // A sibling host can set cookies here, so where the browser names the form's origin, that must
    // agree too.
    let from_here =
        extract::header_text(request, "Sec-Fetch-Site").is_none_or(|site| site == "same-origin");
    if !from_here
        || !pairs.iter().any(|(name, value)| name == "csrf" && secrets::same(value, token))
    {
        return Err(Error::forbidden(
            "This form is from another site or an earlier sign-in. Reload it, and send it again.",
        )
        .into());
    }
    Ok(Form::posted(token, pairs, extract::is_htmx(request)))
}
