//! Replies of a proxy's own making. Every error is a Kubernetes `Status`.

use bytes::Bytes;
use futures::{FutureExt, Stream, TryStreamExt};
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use tower::BoxError;

use crate::{
    access::shares::Busy,
    cluster::{Fault, upstream::Body},
    domain::manifest::text,
    error::Error,
};

pub type Reply = Response<Body>;

/// An API server's `Status` is far shorter.
pub const LONGEST_STATUS: usize = 128 << 10;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub fn streamed(chunks: impl Stream<Item = Result<Bytes, BoxError>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}

pub fn json_reply(body: Body) -> Reply {
    let mut reply = Response::new(body);
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

pub async fn read_whole(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let collected = Limited::new(body, limit).collect().boxed().await;
    Ok(collected.map_err(Refusal::cut_short)?.to_bytes())
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.message())]
pub struct Refusal {
    pub code: StatusCode,
    status: Box<Value>,
    /// The API server's name for the call, where this is its answer.
    audit_id: Option<HeaderValue>,
}

impl Refusal {
    pub fn new(code: StatusCode, message: impl Into<String>) -> Self {
        let reason = match code {
            StatusCode::CONFLICT => "AlreadyExists".to_owned(),
            StatusCode::GONE => "Expired".to_owned(),
            StatusCode::UNPROCESSABLE_ENTITY => "Invalid".to_owned(),
            StatusCode::INTERNAL_SERVER_ERROR => "InternalError".to_owned(),
            StatusCode::GATEWAY_TIMEOUT => "Timeout".to_owned(),
            other => other.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        let status = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": message.into(), "reason": reason, "code": code.as_u16(),
        });
        Self { code, status: status.into(), audit_id: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    /// Tells a client to list again.
    pub fn expired(why: &str) -> Self {
        Self::new(StatusCode::GONE, format!("too old resource version: {why}"))
    }

    pub fn cut_short(cause: impl std::fmt::Display) -> Self {
        Self::unavailable(format!("The cluster's reply cannot be read: {cause}"))
    }

    /// The API server's own, from a reply that is no success.
    pub async fn of(reply: Reply) -> Self {
        let (head, body) = reply.into_parts();
        let bytes = read_whole(body, LONGEST_STATUS).await.unwrap_or_default();
        let mut refusal = Self::new(head.status, format!("The cluster answered {}.", head.status));
        if let Ok(status) = serde_json::from_slice::<Value>(&bytes)
            && status["kind"] == "Status"
        {
            refusal.status = status.into();
        }
        Self { audit_id: head.headers.get("audit-id").cloned(), ..refusal }
    }

    pub fn message(&self) -> &str {
        text(&self.status["message"])
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == StatusCode::FORBIDDEN
    }

    /// As the last line of a watch.
    pub fn event(&self) -> Bytes {
        format!("{}\n", json!({"type": "ERROR", "object": self.status})).into()
    }

    pub fn reply(self) -> Reply {
        let mut reply = json_reply(whole(self.status.to_string()));
        *reply.status_mut() = self.code;
        if self.code == StatusCode::TOO_MANY_REQUESTS {
            reply.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        if let Some(id) = self.audit_id {
            reply.headers_mut().insert("audit-id", id);
        }
        reply
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::unavailable(fault.message)
    }
}

impl From<Busy> for Refusal {
    fn from(busy: Busy) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, busy.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::Internal(_) => {
                tracing::error!(error = error.for_log(), "the gateway could not answer");
                StatusCode::INTERNAL_SERVER_ERROR
            }
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(code, error.to_string())
    }
}
