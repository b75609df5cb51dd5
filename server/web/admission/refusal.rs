//! Why a call was not let in.

use std::time::Duration;

use actix_web::{HttpResponse, ResponseError, http::StatusCode};

use crate::{
    access::shares::Busy,
    app::capacity::Throttled,
    error::Error,
    web::{listener::BodyFault, problem},
};

/// A client that ignores `Retry-After` would otherwise be refused thousands of times a second.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    status: StatusCode,
    message: String,
    /// In seconds.
    pub retry_after: Option<u64>,
}

impl Refusal {
    pub(super) fn too_many(limit: usize, what: &str) -> Self {
        let message = format!("The input is larger than the limit of {limit} {what}.");
        Self { status: StatusCode::PAYLOAD_TOO_LARGE, message, retry_after: None }
    }

    pub(super) async fn after_pause(self) -> Self {
        if self.retry_after.is_some() {
            tokio::time::sleep(PAUSE).await;
        }
        self
    }
}

impl From<Busy> for Refusal {
    fn from(busy: Busy) -> Self {
        let status = match busy {
            Busy::PastShare { .. } => StatusCode::TOO_MANY_REQUESTS,
            Busy::Full { .. } => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self { status, message: busy.to_string(), retry_after: Some(1) }
    }
}

impl From<Throttled> for Refusal {
    fn from(Throttled { busy, retry_after }: Throttled) -> Self {
        Self { retry_after: Some(retry_after.as_secs() + 1), ..busy.into() }
    }
}

impl From<BodyFault> for Refusal {
    fn from(fault: BodyFault) -> Self {
        let (status, message) = match fault {
            BodyFault::Stalled => (StatusCode::REQUEST_TIMEOUT, fault.to_string()),
            BodyFault::CutShort => (StatusCode::BAD_REQUEST, fault.to_string()),
            BodyFault::TooLarge(limit) => {
                (StatusCode::PAYLOAD_TOO_LARGE, Error::TooLarge(limit).to_string())
            }
        };
        Self { status, message, retry_after: None }
    }
}

impl ResponseError for Refusal {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = problem::respond(self.status, self.message.clone(), Vec::new());
        problem::advise_retry(&mut response, self.retry_after);
        response
    }
}
