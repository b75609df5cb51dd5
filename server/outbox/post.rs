//! Posts JSON to a channel's URL, and words a failure without any part of that URL or of the reply.

use std::{error::Error, io, time::Duration};

use reqwest::{
    Client,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};

use crate::domain::notices::delivery::Failure;

const TIMEOUT: Duration = Duration::from_secs(15);
const USER_AGENT: &str = concat!("Leasehold/", env!("CARGO_PKG_VERSION"));

pub struct Post {
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

pub struct Poster(Client);

impl Poster {
    pub fn new() -> reqwest::Result<Self> {
        let client =
            || Client::builder().user_agent(USER_AGENT).redirect(Policy::none()).timeout(TIMEOUT);
        // A machine without root certificates still runs Leasehold. It trusts no https receiver,
        // and says so.
        client().build().or_else(|_| client().tls_certs_only([]).build()).map(Self)
    }

    pub async fn send(&self, url: &str, post: Post) -> Result<(), Failure> {
        let mut request = self.0.post(url).header(CONTENT_TYPE, "application/json").body(post.body);
        for (name, value) in post.headers {
            request = request.header(name, value);
        }
        let reply = request.send().await.map_err(|error| Failure::passing(unanswered(&error)))?;
        let status = reply.status();
        if status.is_success() {
            return Ok(());
        }
        let hint = if status.is_redirection() {
            " Redirects are not followed: enter the final URL."
        } else {
            ""
        };
        let wait =
            reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let failure = Failure::passing(format!("The receiver answered {status}.{hint}"));
        Err(failure.not_before(Duration::from_secs(wait.unwrap_or(0))))
    }
}

/// The errors' own messages name the URL or its host, so only their kinds are used.
fn unanswered(error: &reqwest::Error) -> String {
    let causes =
        || std::iter::successors(Some(error as &(dyn Error + 'static)), |error| cause(*error));
    let refused = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    match causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            "The receiver's certificate is not trusted, has expired, or is for another name.".into()
        }
        Some(_) => "The TLS handshake with the receiver failed.".into(),
        None if error.is_timeout() => {
            format!("The receiver did not answer within {} seconds.", TIMEOUT.as_secs())
        }
        None if causes().filter_map(|cause| cause.downcast_ref()).any(refused) => {
            "The receiver refused the connection.".into()
        }
        None if error.is_connect() => "The receiver's host cannot be found or reached.".into(),
        None => "The connection ended without an HTTP answer.".into(),
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
