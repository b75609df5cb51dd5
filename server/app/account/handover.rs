//! Hands a browser's sign-in over to `leasehold login` on the same machine.
//!
//! The command makes a secret, and sends the browser here with its hash. The browser brings a code
//! back to the command's loopback port. Only both together give a token, so a link from someone
//! else gets them nothing.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{IssuedToken, NewToken, create_token};
use crate::{
    access::{Caller, secrets},
    app::App,
    domain::DateTime,
    error::{Error, Result},
};

const CODE_LIFE: TimeDelta = TimeDelta::minutes(2);

/// What the command puts into the browser's address.
#[derive(Deserialize)]
pub struct Request {
    pub port: u16,
    /// The SHA-256 of its secret, in hex.
    pub challenge: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// What the browser has brought back.
    pub code: String,
    /// The secret whose hash the browser was sent with.
    pub verifier: String,
}

#[derive(Serialize, Deserialize)]
struct Code {
    session: Vec<u8>,
    expires_at: DateTime,
}

fn purpose(challenge: &str) -> String {
    format!("login {challenge}")
}

/// The address that the browser goes to next.
pub fn allow(app: &App, caller: &Caller, request: &Request) -> Result<String> {
    let session = caller.session.clone().ok_or(Error::Unauthorized("Sign in first."))?;
    let code = json!(Code { session, expires_at: Utc::now() + CODE_LIFE }).to_string();
    let sealed = app.key.seal(&purpose(&request.challenge), code.as_bytes());
    Ok(format!("http://127.0.0.1:{}/?code={}", request.port, BASE64_URL_SAFE_NO_PAD.encode(sealed)))
}

pub async fn exchange(app: &App, exchange: Exchange) -> Result<IssuedToken> {
    let code = open(app, &exchange).filter(|code| code.expires_at > Utc::now());
    let code = code.ok_or(Error::Unauthorized("This code is wrong or too old. Sign in again."))?;
    let caller = Caller::by_session_hash(&mut *app.db().await?, code.session).await?;
    let name = "leasehold login".parse().expect("a line");
    create_token(app, &caller, NewToken { name, read_only: false, expires_in: None }).await
}

fn open(app: &App, Exchange { code, verifier }: &Exchange) -> Option<Code> {
    let sealed = BASE64_URL_SAFE_NO_PAD.decode(code).ok()?;
    let challenge = hex::encode(secrets::hash(verifier));
    serde_json::from_slice(&app.key.open(&purpose(&challenge), &sealed).ok()?).ok()
}
