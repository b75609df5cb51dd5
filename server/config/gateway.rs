//! Where the gateway listens, where people find it, and its certificate.

use std::{
    net::{SocketAddr, TcpListener},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::app::gateway::{CertificateFiles, Entrance};

#[derive(Clone, clap::Args)]
pub struct Gateway {
    /// Where the gateway for kubectl listens, over TLS
    #[arg(long, env = "LEASEHOLD_GATEWAY_LISTEN", value_name = "ADDR")]
    pub gateway_listen: Option<SocketAddr>,
    /// The address at which people reach it [default: https://ADDR]
    #[arg(long, env = "LEASEHOLD_GATEWAY_URL", value_name = "URL", requires = "gateway_listen")]
    pub gateway_url: Option<Url>,
    /// Its certificate with the chain, in PEM [default: one that Leasehold signs]
    #[arg(long, env = "LEASEHOLD_GATEWAY_CERT", value_name = "FILE", requires_all = ["gateway_listen", "gateway_key"])]
    pub gateway_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, env = "LEASEHOLD_GATEWAY_KEY", value_name = "FILE", requires = "gateway_cert")]
    pub gateway_key: Option<PathBuf>,
    /// Its authority, for kubeconfigs [default: those that people's systems trust]
    #[arg(long, env = "LEASEHOLD_GATEWAY_CA", value_name = "FILE", requires = "gateway_cert")]
    pub gateway_ca: Option<PathBuf>,
}

impl Gateway {
    /// None while the gateway is off.
    pub(crate) fn bind(&self) -> Result<Option<(TcpListener, Entrance)>> {
        let Some(address) = self.gateway_listen else { return Ok(None) };
        ensure!(
            self.gateway_url.is_some() || !address.ip().is_unspecified(),
            "the gateway listens on every address, so LEASEHOLD_GATEWAY_URL must say which one \
             people use"
        );
        let socket = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address} (--gateway-listen moves it)"))?;
        let url = match &self.gateway_url {
            Some(url) => url.clone(),
            None => format!("https://{}", socket.local_addr()?).parse()?,
        };
        let is_bare = url.as_str().trim_end_matches('/') == url.origin().ascii_serialization();
        ensure!(
            is_bare && url.scheme() == "https",
            "the gateway's URL must be like https://kube.example.com:6443, without a path"
        );
        let pair = self.gateway_cert.clone().zip(self.gateway_key.clone());
        let authority = self.gateway_ca.clone();
        let files = pair.map(|(chain, key)| CertificateFiles { chain, key, authority });
        Ok(Some((socket, Entrance { url, files, certificate: Default::default() })))
    }
}
