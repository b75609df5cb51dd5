//! Authenticates and admits every REST call before its handler reads anything.

use actix_web::{
    HttpMessage, HttpRequest,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    http::header,
    middleware::Next,
};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::idempotency;
use crate::{
    access::Caller,
    app::account,
    error::{Error, Result},
    web::{
        admission,
        api::{self, Guard},
        extract::{self, extractor},
    },
};

extractor!(Caller, |request| request
    .extensions()
    .get()
    .cloned()
    .ok_or(Error::Unauthorized("Sign in first.")));

pub async fn authenticate(
    mut request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let route = extract::route(request.request()).unwrap_or_default();
    let guard = api::guard(request.method(), &route);
    match guard {
        Guard::Ingest => return next.call(request).await,
        // A password is checked within the share of a stranger, since that is heavy work.
        Guard::Open | Guard::Password => {}
        Guard::Token { writes } => match by_token(request.request(), writes).await {
            Ok(caller) => drop(request.extensions_mut().insert(caller)),
            Err(error) => {
                let error = admission::turn_away(request.request(), error).await;
                return Ok(request.error_response(error));
            }
        },
    }
    match admission::admit(&mut request).await {
        Ok(admitted) => admitted.run(handle(guard, request, next)).await,
        Err(refusal) => Ok(request.error_response(refusal)),
    }
}

async fn handle(
    guard: Guard,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    if let Guard::Password = guard {
        match by_password(request.request()).await {
            Ok(caller) => drop(request.extensions_mut().insert(caller)),
            Err(error) => return Ok(request.error_response(error)),
        }
    }
    let caller = request.extensions().get::<Caller>().cloned();
    match caller {
        Some(caller) => idempotency::once(&caller, request, next).await,
        None => next.call(request).await,
    }
}

fn credentials<'a>(request: &'a HttpRequest, scheme: &str) -> Option<&'a str> {
    let (given, rest) = extract::header_text(request, header::AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| rest.trim())
}

fn basic(request: &HttpRequest) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(credentials(request, "Basic")?).ok()?).ok()
}

/// A token that comes as Bearer, or as the password of HTTP Basic.
pub fn token_or_password(request: &HttpRequest) -> Option<String> {
    credentials(request, "Bearer")
        .map(String::from)
        .or_else(|| Some(basic(request)?.split_once(':')?.1.into()))
}

async fn by_token(request: &HttpRequest, writes: bool) -> Result<Caller> {
    let how = "Send a token as Authorization: Bearer TOKEN. POST /api/v1/tokens makes one.";
    let token = credentials(request, "Bearer").ok_or(Error::Unauthorized(how))?;
    let app = extract::app(request);
    match admission::identify(request, account::by_token(&app, token)).await? {
        caller if caller.read_only && writes => Err(Error::forbidden("This token is read-only.")),
        caller => Ok(caller),
    }
}

async fn by_password(request: &HttpRequest) -> Result<Caller> {
    let how = "Send your own name and password as HTTP Basic. A token cannot make another.";
    let decoded = basic(request);
    let (name, password) =
        decoded.as_ref().and_then(|text| text.split_once(':')).ok_or(Error::Unauthorized(how))?;
    account::by_password(&extract::app(request), name, &password.into(), &extract::address(request))
        .await
}
