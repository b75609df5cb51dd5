//! Signs the command line in through the browser, which comes back to a port on loopback.

use std::{convert::Infallible, net::Ipv4Addr, time::Duration};

use anyhow::{Context, Result};
use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    time::timeout,
};

use super::server::Server;
use crate::{access::secrets, cli::terminal::print_aside};

const PATIENCE: Duration = Duration::from_secs(600);
const LAST_PAGE: &str = "You can close this page, and go back to your terminal.\n";

/// Returns the token as the server issues it.
pub async fn sign_in(server: &Server) -> Result<Value> {
    server.text(server.unsigned(Method::GET, "/declared.schema.json")).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    let verifier = secrets::generate();
    let challenge = hex::encode(secrets::hash(&verifier));
    let page = format!("{}account/login?port={port}&challenge={challenge}", server.url);
    print_aside(&format!(
        "Sign in at {page}\nIf your browser is on another machine, press Ctrl-C and add --token.\n"
    ))?;
    // It may not return until the browser is closed, and the address has been printed anyway.
    std::thread::spawn(move || webbrowser::open(&page));

    let code = timeout(PATIENCE, await_code(listener)).await;
    let code = code.context("nobody signed in within ten minutes")??;
    let exchange = json!({"code": code, "verifier": verifier});
    server.json(server.unsigned(Method::POST, "/logins").json(&exchange)).await
}

/// A browser also opens connections on which it sends nothing, or asks for an icon.
async fn await_code(listener: TcpListener) -> Result<String> {
    let (found, mut codes) = mpsc::channel(1);
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(tokio::spawn(answer(accepted?.0, found.clone()))),
            Some(code) = codes.recv() => return Ok(code),
        }
    }
}

async fn answer(stream: TcpStream, found: mpsc::Sender<String>) {
    let brought = std::sync::OnceLock::new();
    let service = service_fn(|request: Request<Incoming>| {
        let code = request.uri().query().and_then(|query| query.strip_prefix("code="));
        let _first = code.map(|code| brought.set(code.to_owned()));
        async { Ok::<_, Infallible>(Response::new(LAST_PAGE.to_owned())) }
    });
    let _ended = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service)
        .await;
    if let Some(code) = brought.get() {
        let _first = found.try_send(code.clone());
    }
}
