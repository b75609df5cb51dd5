//! One way to an API server, over connections that are kept.

use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use leasehold::domain::yaml;
use reqwest::{Certificate, Client, Response, header::HeaderMap};

const AT_ONCE: usize = 32;
const RETRIES: usize = 10;
const ROUND: Duration = Duration::from_secs(3);

pub struct Caller {
    server: String,
    client: Client,
}

impl Caller {
    pub fn new(server: &str, authority: &[u8], headers: &[(&'static str, &str)]) -> Self {
        let header =
            |(name, value): &(&'static str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        let headers: HeaderMap = headers.iter().map(header).collect();
        let client = Client::builder().no_proxy().http1_only().default_headers(headers);
        let client = client.tls_certs_only(Certificate::from_pem_bundle(authority).unwrap());
        Self { server: server.trim_end_matches('/').into(), client: client.build().unwrap() }
    }

    pub fn of(kubeconfig: &str, impersonated: Option<&str>) -> Self {
        let config = yaml::read(kubeconfig).unwrap().remove(0);
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap();
        let authority =
            BASE64_STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data"));
        let bearer = format!("Bearer {}", text("/users/0/user/token"));
        let mut headers = vec![("authorization", bearer.as_str())];
        headers.extend(impersonated.map(|user| ("impersonate-user", user)));
        Self::new(text("/clusters/0/cluster/server"), &authority.unwrap(), &headers)
    }

    /// Tries again when it is told to, as Kubernetes' clients do.
    pub async fn open(&self, path: &str) -> Response {
        let send = async || self.client.get(format!("{}{path}", self.server)).send().await.unwrap();
        let mut reply = send().await;
        for _ in 0..RETRIES {
            let Some(wait) = reply.headers().get("retry-after") else { break };
            tokio::time::sleep(Duration::from_secs(wait.to_str().unwrap().parse().unwrap())).await;
            reply = send().await;
        }
        assert!(reply.status().is_success(), "{path}: {:?}", reply.text().await);
        reply
    }

    /// Returns the length of the reply.
    pub async fn get(&self, path: &str) -> usize {
        let mut reply = self.open(path).await;
        let mut length = 0;
        while let Some(chunk) = reply.chunk().await.unwrap() {
            length += chunk.len();
        }
        length
    }

    pub async fn calls_a_second(&self, path: &str) -> f64 {
        let start = Instant::now();
        let keep_calling = async |_| {
            let mut count = 0.0;
            while start.elapsed() < ROUND {
                self.get(path).await;
                count += 1.0;
            }
            count
        };
        let counts = join_all((0..AT_ONCE).map(keep_calling)).await;
        counts.iter().sum::<f64>() / start.elapsed().as_secs_f64()
    }
}
