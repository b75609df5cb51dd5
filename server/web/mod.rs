//! HTTP: pages and REST each parse, call a use case, and render.

pub mod api;
mod download;
mod extract;
mod metrics;
mod middleware;
mod operations;
pub mod pages;
mod problem;

use std::net::TcpListener;

use actix_web::{HttpServer, dev::Server, middleware::from_fn};

use crate::{app::App, config::Config};

/// Handlers mostly wait on Postgres, so more threads would only cost memory.
const MOST_WORKERS: usize = 4;
const SHUTDOWN_SECONDS: u64 = 10;

pub fn server(app: App, config: &Config, listener: TcpListener) -> std::io::Result<Server> {
    let (metrics, proxy) = (metrics::Metrics::default(), extract::BehindProxy(config.behind_proxy));
    let routes = move || {
        actix_web::App::new()
            .app_data(app.clone())
            .app_data(metrics.clone())
            .app_data(proxy)
            .wrap(from_fn(middleware::database::attend))
            .wrap(middleware::headers::defaults())
            .wrap(from_fn(middleware::observe::observe))
            .configure(operations::mount)
            .configure(api::mount)
            .configure(pages::mount)
    };
    let workers = std::thread::available_parallelism()?.get().min(MOST_WORKERS);
    let server = HttpServer::new(routes)
        .workers(workers)
        .disable_signals()
        .shutdown_timeout(SHUTDOWN_SECONDS);
    Ok(server.listen(listener)?.run())
}
