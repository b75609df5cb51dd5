//! What an orchestrator and a monitor ask: `/healthz`, `/readyz` and `/metrics`.

use std::time::Duration;

use actix_web::{
    HttpRequest, HttpResponse,
    web::{self, ServiceConfig},
};

use super::metrics::Metrics;
use crate::{
    app::{App, fleet},
    error::{Error, Result},
};

const READY_WITHIN: Duration = Duration::from_secs(2);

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

async fn metrics(app: App, request: HttpRequest) -> Result<HttpResponse> {
    let fleet =
        tokio::time::timeout(READY_WITHIN, fleet::health(&app)).await.ok().and_then(Result::ok);
    let body = request
        .app_data::<Metrics>()
        .expect("the server sets it")
        .encode(fleet)
        .map_err(anyhow::Error::from)?;
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(body))
}
