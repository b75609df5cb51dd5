//! Makes every form safe to send twice: the same values from the same page get the first outcome.
//!
//! Other values, or a page that was drawn again, are another submission. One that was refused did
//! nothing, so it is forgotten and can be tried again.

use actix_web::{
    HttpMessage, HttpResponse,
    body::{BoxBody, to_bytes},
    dev::{ServiceRequest, ServiceResponse},
    http::{
        StatusCode,
        header::{self, ContentType},
    },
    middleware::Next,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::database;
use crate::{
    access::Caller,
    app::{
        App,
        idempotency::{self, Claim, Reply},
    },
    error::{Error, Result},
    web::{
        extract,
        pages::{Form, cookies},
    },
};

/// A larger page is not kept, so that forms cannot fill the database.
const LARGEST_PAGE: usize = 256 << 10;

/// What a form that was taken answered.
#[derive(Serialize, Deserialize)]
enum Outcome {
    Redirect { location: String, flash: Option<String> },
    Page(String),
}

pub async fn once(
    session: &str,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let caller = request.extensions().get::<Caller>().cloned();
    let (Some(caller), Some(key)) = (caller, key_of(session, &request)) else {
        return next.call(request).await;
    };
    // A second click hangs up on the first, whose task must finish for the second to be answered.
    database::detached(extract::app(request.request()), take(caller, key, request, next)).await
}

/// The session's cookie is stored nowhere, so the key gives away no password that the form holds.
fn key_of(session: &str, request: &ServiceRequest) -> Option<String> {
    let submission = request.extensions().get::<Form>()?.submission()?;
    if only_works_something_out(request) {
        return None;
    }
    let digest = Sha256::new()
        .chain_update(format!("{session} {} ", request.uri()))
        .chain_update(submission)
        .finalize();
    Some(format!("form {}", hex::encode(digest)))
}

/// Such a form changes nothing, and whoever sends it again wants today's answer.
fn only_works_something_out(request: &ServiceRequest) -> bool {
    let route = extract::route(request.request()).unwrap_or_default();
    route == "/clusters/{cluster}/namespaces/{namespace}/preflight" || route == "/workflow-trial"
}

async fn take(
    caller: Caller,
    key: String,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let app = extract::app(request.request());
    match earlier(&app, &caller, &key).await {
        Ok(None) => {}
        Ok(Some(outcome)) => return Ok(request.into_response(replay(&app, outcome))),
        Err(error) => return Ok(request.error_response(error)),
    }
    let (request, response) = next.call(request).await?.into_parts();
    let (head, body) = response.into_parts();
    let body = to_bytes(body).await?;
    let recorded = match outcome_of(&head, &body) {
        Some(outcome) => {
            let body = serde_json::to_vec(&outcome).expect("it holds only strings");
            let reply = Reply { status: StatusCode::OK.as_u16(), body };
            idempotency::finish(&app, &caller, &key, &reply).await
        }
        None => idempotency::release(&app, &caller, &key).await,
    };
    if let Err(error) = recorded {
        tracing::warn!(error = error.for_log(), "cannot keep the outcome of a form");
    }
    Ok(ServiceResponse::new(request, head.set_body(body).map_into_boxed_body()))
}

async fn earlier(app: &App, caller: &Caller, key: &str) -> Result<Option<Outcome>> {
    // The key covers all that was sent, so there is nothing else to compare.
    match idempotency::claim(app, caller, key, &[]).await? {
        Claim::First => Ok(None),
        Claim::Answered(reply) => {
            let outcome = serde_json::from_slice(&reply.body).map_err(anyhow::Error::from)?;
            Ok(Some(outcome))
        }
        Claim::Unfinished | Claim::OtherCall => Err(Error::conflict(
            "You sent this form before, and that has not finished or was cut off. Check whether it \
             took effect before you open the form again.",
        )),
    }
}

/// None where the form was refused.
fn outcome_of(head: &HttpResponse<()>, body: &[u8]) -> Option<Outcome> {
    if head.status().is_redirection() {
        let location = head.headers().get(header::LOCATION)?.to_str().ok()?.to_owned();
        let flash = head.cookies().find(|cookie| cookie.name() == cookies::FLASH);
        let flash = flash.and_then(|cookie| cookies::flash_text(&cookie));
        return Some(Outcome::Redirect { location, flash });
    }
    if !head.status().is_success() {
        return None;
    }
    if body.len() > LARGEST_PAGE {
        let flash = "Its answer was too long to show again.".to_owned();
        return Some(Outcome::Redirect { location: "/".into(), flash: Some(flash) });
    }
    Some(Outcome::Page(String::from_utf8_lossy(body).into_owned()))
}

fn replay(app: &App, outcome: Outcome) -> HttpResponse {
    match outcome {
        Outcome::Page(html) => HttpResponse::Ok().insert_header(ContentType::html()).body(html),
        Outcome::Redirect { location, flash } => {
            let mut response = HttpResponse::SeeOther();
            response.insert_header((header::LOCATION, location));
            if let Some(flash) = flash {
                let text = format!("{flash} You sent the form twice, and only the first counted.");
                response.cookie(cookies::flash(app, &text));
            }
            response.finish()
        }
    }
}
