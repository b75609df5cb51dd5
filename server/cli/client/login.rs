//! `leasehold login` and `logout`, and the file that holds the token between them.

use std::{
    fs,
    io::{ErrorKind, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{browser_login, credential, output::printable, private_file, server::Server};
use crate::{
    cli::{print, secret},
    domain::{manifest::text, values::names::UserName},
};

#[derive(clap::Args)]
pub struct Options {
    /// The dashboard's address
    #[arg(env = "LEASEHOLD_URL")]
    url: Url,
    /// A local account, whose password is asked for. Without it, you sign in in the browser
    #[arg(long, short, value_name = "NAME")]
    user: Option<UserName>,
    /// Ask for a token from your account page, for when there is no browser. One that is piped in
    /// needs no flag
    #[arg(long, conflicts_with = "user")]
    token: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub url: Url,
    pub token: String,
    /// Of a token that `login` made, and that `logout` may therefore revoke.
    id: Option<i64>,
}

fn file() -> Result<PathBuf> {
    Ok(dirs::config_dir()
        .context("there is no home directory to keep the token in")?
        .join("leasehold/login.json"))
}

impl Saved {
    pub fn read() -> Result<Option<Self>> {
        let file = file()?;
        match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            // The parser's message could quote the token.
            read => (read.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).map(Some))
                .with_context(|| {
                    format!("cannot read {}: run `leasehold login` again", file.display())
                }),
        }
    }
}

pub async fn login(Options { url, user, token }: Options) -> Result<ExitCode> {
    let server = Server::new(url, "".into())?;
    let issued = match user {
        Some(user) => by_password(&server, &user).await?,
        None => match pasted_token(&server, token)? {
            Some(token) => json!({"token": token}),
            None => browser_login::sign_in(&server).await?,
        },
    };
    let token = text(&issued["token"]).to_owned();
    let me = Server::new(server.url.clone(), token.as_str().into())?.get("/me").await?;
    private_file::write(
        &file()?,
        &Saved { url: server.url.clone(), token, id: issued["id"].as_i64() },
    )?;
    credential::forget_all();
    print(&format!("Signed in to {} as {}.\n", server.url, printable(text(&me["name"]))))
        .map(|()| ExitCode::SUCCESS)
}

async fn by_password(server: &Server, user: &UserName) -> Result<Value> {
    let password = secret(&format!("Password for {user}"))?;
    let call =
        server.unsigned(Method::POST, "/tokens").basic_auth(user, Some(password.expose_secret()));
    server.json(call.json(&json!({"name": "leasehold login"}))).await
}

/// None where the browser is to be used.
fn pasted_token(server: &Server, is_asked_for: bool) -> Result<Option<String>> {
    if !is_asked_for && std::io::stdin().is_terminal() {
        return Ok(None);
    }
    let typed = secret(&format!("A token from {}account", server.url))?;
    let token = typed.expose_secret().trim().to_owned();
    Ok(Some(token).filter(|token| is_asked_for || !token.is_empty()))
}

pub async fn logout() -> Result<ExitCode> {
    let Saved { url, token, id } = Saved::read()?.context("you are not signed in")?;
    fs::remove_file(file()?)?;
    credential::forget_all();
    if let Some(id) = id {
        let server = Server::new(url, token.into())?;
        let revoked = server.text(server.call(Method::DELETE, &format!("/tokens/{id}"))).await;
        revoked.context("the token is forgotten here, but could not be revoked")?;
    }
    print("Signed out.\n").map(|()| ExitCode::SUCCESS)
}
