//! `leasehold login` and `logout`, and the file that holds the token between them.

use std::{
    fs,
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::{output::printable, server::Server};
use crate::{
    cli::{print, secret},
    domain::{manifest::text, values::names::UserName},
};

#[derive(clap::Args)]
pub struct Options {
    /// The dashboard's address
    #[arg(env = "LEASEHOLD_URL")]
    url: Url,
    /// A local account, whose password is asked for. Without it, a token from your account page is
    /// asked for
    #[arg(long, short, value_name = "NAME")]
    user: Option<UserName>,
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

    fn write(&self) -> Result<()> {
        let (file, mut options) = (file()?, fs::File::options());
        let draft = file.with_extension(std::process::id().to_string());
        let mut write = || {
            fs::create_dir_all(file.parent().expect("it is in a directory"))?;
            options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&draft)?
                .write_all(json!(self).to_string().as_bytes())?;
            fs::rename(&draft, &file)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }
}

pub async fn login(Options { url, user }: Options) -> Result<ExitCode> {
    let server = Server::new(url, "".into())?;
    let (token, id) = match user {
        Some(user) => {
            let password = secret(&format!("Password for {user}"))?;
            let call = server
                .unsigned(Method::POST, "/tokens")
                .basic_auth(&user, Some(password.expose_secret()));
            let issued = server.json(call.json(&json!({"name": "leasehold login"}))).await?;
            (text(&issued["token"]).to_owned(), issued["id"].as_i64())
        }
        None => (
            secret(&format!("A token from {}account", server.url))?
                .expose_secret()
                .trim()
                .to_owned(),
            None,
        ),
    };
    let me = Server::new(server.url.clone(), token.as_str().into())?.get("/me").await?;
    Saved { url: server.url.clone(), token, id }.write()?;
    print(&format!("Signed in to {} as {}.\n", server.url, printable(text(&me["name"]))))
        .map(|()| ExitCode::SUCCESS)
}

pub async fn logout() -> Result<ExitCode> {
    let Saved { url, token, id } = Saved::read()?.context("you are not signed in")?;
    fs::remove_file(file()?)?;
    if let Some(id) = id {
        let server = Server::new(url, token.into())?;
        let revoked = server.text(server.call(Method::DELETE, &format!("/tokens/{id}"))).await;
        revoked.context("the token is forgotten here, but could not be revoked")?;
    }
    print("Signed out.\n").map(|()| ExitCode::SUCCESS)
}
