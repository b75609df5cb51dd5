//! A connection to one API server, over which objects travel as JSON, so that every version's
//! shapes are read.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{Method, header};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower::{BoxError, ServiceBuilder};

use super::{Fault, contact::Contact, kubeconfig::config_of, proxy::Connector};
pub(super) use crate::domain::values::names::escaped;
use crate::domain::{clusters::Credential, formats::json};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const AGENT: header::HeaderValue = header::HeaderValue::from_static("leasehold");

#[derive(Clone)]
pub struct Client {
    pub(super) inner: kube::Client,
    pub(super) contact: Arc<Contact>,
    pub(super) refuses_system_names: Arc<OnceLock<bool>>,
}

impl Client {
    pub async fn connect(credential: &Credential) -> Result<Self, Fault> {
        Self::from_config(&config_of(credential).await?).map_err(Fault::unusable)
    }

    /// It retries nothing: the loops have their own back-off, and people should not wait on a hidden
    /// one. A plugin may be run for the credential.
    pub(super) fn from_config(config: &kube::Config) -> anyhow::Result<Self> {
        let connector = config.rustls_https_connector_with_connector(Connector::of(config)?)?;
        let connections = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .build::<_, Body>(connector);
        let contact = Arc::new(Contact::default());
        let noting = contact.clone();
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_request(|mut request: http::Request<Body>| {
                request.headers_mut().insert(header::USER_AGENT, AGENT);
                request
            })
            .map_result(move |outcome| {
                noting.note(&outcome);
                Result::map_err(outcome, BoxError::from)
            })
            .service(connections);
        Ok(Self {
            inner: kube::Client::new(service, "default"),
            contact,
            refuses_system_names: Arc::default(),
        })
    }

    /// What is left of the pause that the API server's last `Retry-After` asked for.
    pub(crate) fn advised_pause(&self) -> Duration {
        self.contact.advised_pause()
    }

    pub(super) fn request(
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<http::Request<Vec<u8>>, Fault> {
        let mut request = http::Request::builder().method(method).uri(path);
        if let Some((content_type, _)) = body {
            request = request.header(header::CONTENT_TYPE, content_type);
        }
        let bytes = body.map(|(_, body)| json::also_yaml(body).into_bytes()).unwrap_or_default();
        request.body(bytes).map_err(|error| Fault::refusal(error.to_string()))
    }

    pub(super) async fn in_time<T>(
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Fault> {
        let late = |_| {
            Fault::passing(format!(
                "The cluster did not answer within {} s.",
                CALL_TIMEOUT.as_secs()
            ))
        };
        Ok(tokio::time::timeout(CALL_TIMEOUT, call).await.map_err(late)??)
    }

    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, Fault> {
        self.send(Self::request(method, path, body)?).await
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<T, Fault> {
        Self::in_time(self.inner.request(request)).await
    }

    /// None for a 404.
    pub(super) async fn read(&self, path: &str) -> Result<Option<Value>, Fault> {
        match self.call(Method::GET, path, None).await {
            Err(fault) if fault.is(404) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> Result<Value, Fault> {
        self.call(Method::POST, path, Some(("application/json", body))).await
    }
}
