//! The one error type, which pages and REST each render in their own way.

use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const STALE: &str = "It has changed since you read it, so nothing was saved. Read it again, and send \
    your change with its new ETag.";

/// What is wrong with one field, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct FieldError {
    /// The path to the field, such as `quota.requests.cpu`.
    pub field: String,
    pub message: String,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }

    /// A required field was left out.
    pub(crate) fn missing(field: impl Into<String>) -> Self {
        Self::new(field, "This is required.")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", sentences(.0))]
    Invalid(Vec<FieldError>),
    /// The name in this field is in use.
    #[error("{}", .0.message)]
    Taken(FieldError),
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Conflict(String),
    /// Names what was looked for. What the caller may not see gets the same answer.
    #[error("There is no such {0}, or it is not yours to see.")]
    NotFound(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unauthorized(&'static str),
    #[error("Too many failed sign-ins. Try again in {} minutes.", .seconds.div_ceil(60))]
    Throttled { seconds: u64 },
    #[error("The input is larger than the limit of {} KiB.", .0 / 1024)]
    TooLarge(usize),
    /// A cluster or another service did not answer, or refused Leasehold.
    #[error("{0}")]
    Unavailable(String),
    /// The cause goes to the log alone.
    #[error("Leasehold could not finish this. The cause is in its log.")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Invalid(vec![FieldError::new(field, message)])
    }

    /// A required field was left out.
    pub(crate) fn missing(field: impl Into<String>) -> Self {
        Self::Invalid(vec![FieldError::missing(field)])
    }

    pub fn taken(field: &str, message: impl Into<String>) -> Self {
        Self::Taken(FieldError::new(field, message))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::Conflict(message.into())
    }

    /// What the caller is about to replace is not what they have read.
    pub(crate) fn stale() -> Self {
        Self::conflict(STALE)
    }

    pub(crate) fn is_stale(&self) -> bool {
        matches!(self, Self::Conflict(why) if why == STALE)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::Forbidden(message.into())
    }

    /// Succeeds when the list is empty.
    pub fn unless_empty(errors: Vec<FieldError>) -> Result<()> {
        if errors.is_empty() { Ok(()) } else { Err(Self::Invalid(errors)) }
    }

    pub fn fields(&self) -> &[FieldError] {
        match self {
            Self::Invalid(errors) => errors,
            Self::Taken(error) => std::slice::from_ref(error),
            _ => &[],
        }
    }

    /// The message without field names, for a reader who sees no form.
    pub fn plain(&self) -> String {
        match self.fields() {
            [] => self.to_string(),
            fields => {
                fields.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join(" ")
            }
        }
    }

    /// The message for the log, with the cause that callers are not shown.
    pub fn for_log(&self) -> String {
        match self {
            Self::Internal(cause) => format!("{cause:#}"),
            other => other.to_string(),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(outage) = outage(&error) else { return Self::Internal(error.into()) };
        tracing::warn!(%error, "Postgres is unavailable");
        Self::Unavailable(outage.into())
    }
}

/// What callers are told where Postgres is at fault, and not the statement.
fn outage(error: &sqlx::Error) -> Option<&'static str> {
    use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Tls};

    const SILENT: &str = "Leasehold's database does not answer. Try again shortly.";
    if matches!(error, Io(_) | Tls(_) | PoolTimedOut | PoolClosed) {
        return Some(SILENT);
    }
    match &*error.as_database_error()?.code()? {
        // A connection failed.
        code if code.starts_with("08") => Some(SILENT),
        // Postgres is stopping or starting, has ended the session, or has no connection left.
        "57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "53300" => Some(SILENT),
        // It is a standby, or its disk is full.
        "25006" | "53100" => {
            Some("Leasehold's database is read-only, so nothing can be changed for now.")
        }
        // A statement or a lock timed out.
        "57014" | "55P03" => Some("Leasehold's database took too long. Try again shortly."),
        _ => None,
    }
}

fn sentences(errors: &[FieldError]) -> String {
    let sentence = |error: &FieldError| match error.field.as_str() {
        "" => error.message.clone(),
        field => format!("{field}: {}", error.message),
    };
    errors.iter().map(sentence).collect::<Vec<_>>().join(" ")
}
