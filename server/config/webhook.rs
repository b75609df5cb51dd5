//! Where the admission webhooks listen, and where API servers find them.

use std::net::{SocketAddr, TcpListener};

use anyhow::{Context, Result, ensure};
use url::Url;

#[derive(Clone, clap::Args)]
pub struct Webhook {
    /// Where the admission webhooks listen, over TLS. Clusters before 1.30, and pod defaults, need
    /// them
    #[arg(long, env = "LEASEHOLD_WEBHOOK_LISTEN", value_name = "ADDR")]
    pub webhook_listen: Option<SocketAddr>,
    /// The address at which API servers reach them. The host NAME.NAMESPACE.svc means that Service [default: https://ADDR]
    #[arg(long, env = "LEASEHOLD_WEBHOOK_URL", value_name = "URL", requires = "webhook_listen")]
    pub webhook_url: Option<Url>,
}

impl Webhook {
    /// None while the webhooks are off.
    pub fn bind(&self) -> Result<Option<(TcpListener, Url)>> {
        let Some(address) = self.webhook_listen else { return Ok(None) };
        let named = self.webhook_url.is_some() || !address.ip().is_unspecified();
        ensure!(
            named,
            "the webhooks listen on every address, so LEASEHOLD_WEBHOOK_URL must say which one \
             clusters use"
        );
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address} (--webhook-listen moves it)"))?;
        let url = self
            .webhook_url
            .clone()
            .map_or(format!("https://{}", listener.local_addr()?).parse(), Ok)?;
        let plain = url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        ensure!(
            url.scheme() == "https" && plain,
            "the webhook URL must be like https://leasehold.example.com:8443"
        );
        Ok(Some((listener, url)))
    }
}
