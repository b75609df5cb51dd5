//! The admission listener, on its own TLS port. It answers from memory, and never waits on
//! Postgres.

use std::{net::TcpListener, sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse, HttpServer,
    dev::Server,
    http::header::{CONTENT_LENGTH, ContentType},
    web,
};

use crate::{
    app::guardrails::gate::Gate,
    domain::admission::{
        install::Hook,
        review::{LARGEST, Review},
    },
};

const MOST_WORKERS: usize = 4;
/// API servers keep their connections, and a handshake costs more than a review.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
const SHUTDOWN_SECONDS: u64 = 1;

pub fn server(gate: Arc<Gate>, listener: TcpListener) -> std::io::Result<Server> {
    let tls = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let tls = tls
        .with_safe_default_protocol_versions()
        .map_err(std::io::Error::other)?
        .with_no_client_auth()
        .with_cert_resolver(gate.certificate.clone());
    // A proxy in front may keep the URL's own path.
    let route = format!("{}/{{hook}}/{{site}}", gate.url.path().trim_end_matches('/'));
    let routes = move || {
        actix_web::App::new()
            .app_data(web::Data::from(gate.clone()))
            .route(&route, web::post().to(review))
    };
    let workers = std::thread::available_parallelism()?.get().min(MOST_WORKERS);
    let server = HttpServer::new(routes).workers(workers).keep_alive(KEEP_ALIVE).disable_signals();
    Ok(server.shutdown_timeout(SHUTDOWN_SECONDS).listen_rustls_0_23(listener, tls)?.run())
}

async fn review(
    gate: web::Data<Gate>,
    at: web::Path<(Hook, String)>,
    request: HttpRequest,
    body: web::Payload,
) -> HttpResponse {
    let too_large = || {
        HttpResponse::PayloadTooLarge()
            .body(format!("A review is at most {} MiB.\n", LARGEST >> 20))
    };
    let length = request
        .headers()
        .get(CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if length.is_some_and(|length| length > LARGEST) {
        return too_large();
    }
    let Ok(body) = body.to_bytes_limited(LARGEST).await else { return too_large() };
    match body.map_err(|_| "The body was cut short.".into()).and_then(|body| Review::read(&body)) {
        Ok(review) => {
            let answer = gate.answer(at.0, &at.1, &review.attempt).await;
            HttpResponse::Ok().insert_header(ContentType::json()).body(review.reply(&answer))
        }
        Err(why) => HttpResponse::BadRequest().body(format!("{why}\n")),
    }
}
