//! Carries `openidconnect`'s calls to the provider, within limits of time and size.

use std::{pin::Pin, time::Duration};

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 1024 * 1024;

pub struct Transport(reqwest::Client);

#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error("the provider names an endpoint that is not https")]
    Exposed,
    #[error("the reply is larger than 1 MiB")]
    TooLarge,
}

/// Whether nobody on the network can read or change what goes to this URL.
pub fn is_private(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", _) => true,
        ("http", Some(Host::Domain(name))) => name == "localhost",
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

impl Transport {
    pub fn new() -> reqwest::Result<Self> {
        // Calls are rare, and come from several runtimes, each of which would own the connections
        // that it opened.
        let client = reqwest::Client::builder().pool_max_idle_per_host(0);
        client.redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build().map(Self)
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, TransportError> {
        let request = reqwest::Request::try_from(request)?;
        if !is_private(request.url()) {
            return Err(TransportError::Exposed);
        }
        let mut reply = self.0.execute(request).await?;
        let mut response = HttpResponse::default();
        (*response.status_mut(), *response.headers_mut()) =
            (reply.status(), reply.headers().clone());
        while let Some(chunk) = reply.chunk().await? {
            response.body_mut().extend(chunk);
            if response.body().len() > LARGEST_REPLY {
                return Err(TransportError::TooLarge);
            }
        }
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = TransportError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, TransportError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}
