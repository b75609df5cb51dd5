//! What an orchestrator and a monitor ask: `/healthz`, `/readyz` and `/metrics`.

use std::time::Duration;

use actix_web::{
    HttpRequest, HttpResponse,
    web::{self, ServiceConfig},
};

use super::metrics::Metrics;
use crate::{
    app::{App, health},
    error::Result,
};

/// The clusters' figures are left out if Postgres takes longer.
const FIGURES_WITHIN: Duration = Duration::from_secs(2);

pub fn mount(config: &mut ServiceConfig) {
    config.route("/healthz", web::get().to(alive));
    config.route("/readyz", web::get().to(ready)).route("/metrics", web::get().to(metrics));
}

async fn alive(app: App) -> Result<&'static str> {
    health::liveness(&app).map(|()| "ok\n")
}

async fn ready(app: App) -> Result<String> {
    match health::readiness(&app)? {
        Some(remark) => Ok(format!("ok\n{remark}\n")),
        None => Ok("ok\n".into()),
    }
}

async fn metrics(app: App, request: HttpRequest) -> Result<HttpResponse> {
    let figures = tokio::time::timeout(FIGURES_WITHIN, health::figures(&app)).await;
    let figures = figures.ok().and_then(Result::ok);
    let metrics = request.app_data::<Metrics>().expect("the server sets it");
    let body = metrics.encode(&app, figures.as_deref()).map_err(anyhow::Error::from)?;
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(body))
}
