//! What an orchestrator and a monitor ask: `/healthz`, `/readyz` and `/metrics`.

use std::{sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse,
    web::{self, ServiceConfig},
};
use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use crate::{
    app::App,
    error::{Error, Result},
};

const READY_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct Call {
    /// The route's pattern, and never the path, which callers choose.
    pub route: String,
    pub status: u16,
}

#[derive(Clone)]
pub struct Metrics {
    registry: Arc<Registry>,
    pub calls: Family<Call, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let calls = Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 3.0, 8)));
        let mut registry = Registry::with_prefix("leasehold");
        registry.register_with_unit("http_request_duration", "Time to answer a call", Unit::Seconds, calls.clone());
        Self { registry: Arc::new(registry), calls }
    }
}

pub fn mount(config: &mut ServiceConfig) {
    config.route("/healthz", web::get().to(async || "ok\n"));
    config.route("/readyz", web::get().to(ready)).route("/metrics", web::get().to(metrics));
}

async fn ready(app: App) -> Result<&'static str> {
    match tokio::time::timeout(READY_WITHIN, app.is_ready()).await {
        Ok(Ok(())) => Ok("ok\n"),
        _ => Err(Error::Unavailable("Postgres does not answer.".into())),
    }
}

async fn metrics(request: HttpRequest) -> Result<HttpResponse> {
    let (mut body, metrics) = (String::new(), request.app_data::<Metrics>().expect("the server sets it"));
    text::encode(&mut body, &metrics.registry).map_err(anyhow::Error::from)?;
    Ok(HttpResponse::Ok().content_type("application/openmetrics-text; version=1.0.0; charset=utf-8").body(body))
}
