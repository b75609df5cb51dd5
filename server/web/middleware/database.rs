//! Cuts a call off when Postgres falls silent under it.

use actix_web::{
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    error::{ErrorInternalServerError, InternalError},
    middleware::Next,
};
use tracing::Instrument;

use crate::{
    access::shares::call,
    app::App,
    error::Error,
    web::{api, extract, pages::failure},
};

/// They have connections and deadlines of their own.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub async fn attend(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    if PROBES.contains(&request.path()) {
        return next.call(request).await;
    }
    let app = extract::app(request.request());
    let is_rest = request.path().starts_with(api::ROOT);
    let outcome = app.attend(next.call(request)).await;
    match outcome.unwrap_or_else(|error| Err(error.into())) {
        Ok(response) => Ok(response),
        Err(error) if is_rest => Err(error),
        Err(error) => Err(as_guest_page(error)),
    }
}

/// Runs the rest of a call as a task of its own, which finishes when the client hangs up.
pub async fn detached(
    app: App,
    rest: impl Future<Output = actix_web::Result<ServiceResponse>> + 'static,
) -> actix_web::Result<ServiceResponse> {
    let attended = async move { app.attend(rest).await? };
    actix_web::rt::spawn(call::inherit(attended).in_current_span())
        .await
        .map_err(ErrorInternalServerError)?
}

/// The request went with the call, and with it who was signed in.
fn as_guest_page(error: actix_web::Error) -> actix_web::Error {
    match error.as_error::<Error>().map(failure::for_guest) {
        Some(Ok(page)) => InternalError::from_response(error, page).into(),
        Some(Err(_)) | None => error,
    }
}
