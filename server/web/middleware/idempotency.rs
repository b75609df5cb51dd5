//! Answers a retried POST with the reply that its `Idempotency-Key` got first.

use actix_web::{
    HttpResponse,
    body::{BoxBody, to_bytes},
    dev::{ServiceRequest, ServiceResponse},
    http::{Method, StatusCode, header::ContentType},
    middleware::Next,
};

use super::database;
use crate::{
    access::Caller,
    app::idempotency::{self, Reply},
    error::Result,
    web::{admission, extract},
};

pub async fn once(
    caller: &Caller,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let Some(key) =
        request.headers().get("Idempotency-Key").filter(|_| request.method() == Method::POST)
    else {
        return next.call(request).await;
    };
    let key = key.to_str().unwrap_or_default().to_owned();
    match earlier(caller, &key, &request).await {
        Ok(None) => {}
        Ok(Some(Reply { status, body })) => {
            let mut replay = HttpResponse::build(StatusCode::from_u16(status).unwrap_or_default());
            replay
                .insert_header(ContentType::json())
                .insert_header(("Idempotent-Replayed", "true"));
            return Ok(request.into_response(replay.body(body)));
        }
        Err(error) => return Ok(request.error_response(error)),
    }
    let (app, caller) = (extract::app(request.request()), caller.clone());
    // A task of its own finishes when the client hangs up, which is just when the retry needs its
    // reply.
    database::detached(app.clone(), async move {
        let (request, response) = next.call(request).await?.into_parts();
        let (head, body) = response.into_parts();
        let reply = Reply { status: head.status().as_u16(), body: to_bytes(body).await?.into() };
        if let Err(error) = idempotency::finish(&app, &caller, &key, &reply).await {
            tracing::warn!(error = error.for_log(), "cannot keep the reply to an Idempotency-Key");
        }
        Ok(ServiceResponse::new(request, head.set_body(reply.body).map_into_boxed_body()))
    })
    .await
}

async fn earlier(caller: &Caller, key: &str, request: &ServiceRequest) -> Result<Option<Reply>> {
    let body = admission::body(request.request());
    idempotency::begin(
        &extract::app(request.request()),
        caller,
        key,
        &request.uri().to_string(),
        &body,
    )
    .await
}
