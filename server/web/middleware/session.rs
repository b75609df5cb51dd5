//! Stands before every page: finds the session, checks a form's CSRF token, takes each form once,
//! and turns errors into pages.

use actix_web::{
    HttpMessage,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    middleware::Next,
};

use super::repeats;
use crate::{
    access::secrets,
    app::account,
    error::{Error, Result},
    web::{
        extract,
        pages::{Form, cookies, failure},
    },
};

pub async fn attend(
    mut request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    // Before sign-in the cookie names no session, and only ties the sign-in form to this browser.
    let known = request.cookie(cookies::SESSION).map(|cookie| cookie.value().to_owned());
    let cookie = known.clone().unwrap_or_else(secrets::generate);
    let mut response = match prepare(&mut request, &cookie).await {
        Ok(()) => repeats::once(&cookie, request, next).await?,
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

async fn prepare(request: &mut ServiceRequest, cookie: &str) -> Result<()> {
    let token = secrets::csrf_token(cookie);
    request.extensions_mut().insert(Form::fresh(&token, Vec::new()));
    match account::by_session(&extract::app(request.request()), cookie).await {
        Ok(caller) => drop(request.extensions_mut().insert(caller)),
        Err(Error::Unauthorized(_)) => {}
        Err(error) => return Err(error),
    }
    let form = match request.method().is_safe() {
        true => Form::fresh(&token, extract::query(request.request())?),
        false => posted(request, &token).await?,
    };
    request.extensions_mut().insert(form);
    Ok(())
}

async fn posted(request: &mut ServiceRequest, token: &str) -> Result<Form> {
    let payload = request.take_payload();
    let request = request.request();
    let pairs = extract::pairs(&extract::body(request, payload, extract::limit(request)).await?)?;
    // A sibling host can set cookies here, so where the browser names the form's origin, that must
    // agree too.
    let from_here =
        extract::header_text(request, "Sec-Fetch-Site").is_none_or(|site| site == "same-origin");
    if !from_here
        || !pairs.iter().any(|(name, value)| name == "csrf" && secrets::same(value, token))
    {
        return Err(Error::forbidden(
            "This form is from another site or an earlier sign-in. Reload it, and send it again.",
        ));
    }
    Ok(Form::posted(token, pairs, extract::is_htmx(request)))
}
