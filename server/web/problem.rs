//! Errors as HTTP: their status, and the RFC 9457 document that REST answers with.

use actix_web::{
    HttpResponse, ResponseError,
    http::{StatusCode, header},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, FieldError};

pub const CONTENT_TYPE: &str = "application/problem+json";
const OUTAGE_SECONDS: u64 = 5;

#[derive(Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// What is wrong, and how to mend it.
    detail: String,
    /// Each field at fault.
    errors: Vec<FieldError>,
}

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Conflict(_) if self.is_stale() => StatusCode::PRECONDITION_FAILED,
            Self::Taken(_) | Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Throttled { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = respond(self.status_code(), self.to_string(), self.fields().to_vec());
        if let Self::Unauthorized(_) = self {
            let challenge = header::HeaderValue::from_static("Bearer");
            response.headers_mut().append(header::WWW_AUTHENTICATE, challenge);
        }
        advise_retry(&mut response, retry_after(self));
        response
    }
}

/// In how many seconds the same call may succeed.
pub fn retry_after(error: &Error) -> Option<u64> {
    match error {
        Error::Throttled { seconds } => Some(*seconds),
        Error::Unavailable(_) => Some(OUTAGE_SECONDS),
        _ => None,
    }
}

pub fn advise_retry(response: &mut HttpResponse, seconds: Option<u64>) {
    if let Some(seconds) = seconds {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
}

pub fn respond(status: StatusCode, detail: String, errors: Vec<FieldError>) -> HttpResponse {
    let title = status.canonical_reason().unwrap_or_default();
    let problem = Problem { r#type: "about:blank", title, status: status.as_u16(), detail, errors };
    HttpResponse::build(status).content_type(CONTENT_TYPE).json(problem)
}
