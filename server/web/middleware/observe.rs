//! Times each call, and logs the cause of an error that its caller is not shown.

use std::time::Instant;

use actix_web::{
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::header::{HeaderName, HeaderValue},
    middleware::Next,
};
use tracing::Instrument;

use crate::{
    error::Error,
    web::{
        extract,
        metrics::{Call, Metrics},
    },
};

pub async fn observe(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let (started, id) = (Instant::now(), hex::encode(rand::random::<[u8; 8]>()));
    let route = extract::route(request.request()).unwrap_or_default();
    let span = tracing::info_span!("call", id, method = %request.method(), route);
    let metrics = request.app_data::<Metrics>().expect("the server sets it").clone();
    let outcome = next.call(request).instrument(span.clone()).await;
    let status = match &outcome {
        Ok(response) => response.status(),
        Err(cut_off) => cut_off.as_response_error().status_code(),
    };
    let call = Call { route, status: status.as_u16() };
    metrics.calls.get_or_create(&call).observe(started.elapsed().as_secs_f64());
    let mut response = outcome.inspect_err(|error| {
        span.in_scope(|| tracing::warn!(%error, "a call was cut off"));
    })?;
    if let Some(error @ Error::Internal(_)) =
        response.response().error().and_then(|error| error.as_error())
    {
        span.in_scope(|| tracing::error!(error = error.for_log(), "cannot answer"));
    }
    response
        .headers_mut()
        .insert(HeaderName::from_static("x-request-id"), HeaderValue::try_from(id)?);
    Ok(response)
}
