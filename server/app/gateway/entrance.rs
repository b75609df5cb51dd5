//! Where people find the gateway, and the certificate by which they know it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use url::Url;

use crate::{
    access::certificates::Presented,
    app::{
        App, authorities,
        loops::{Job, Loop},
    },
    domain::clusters::gateway::Address,
    error::Result,
    store::{self, Db, connections::Lane},
};

const READ_FILES_EVERY: Duration = Duration::from_secs(60);

pub struct Entrance {
    pub url: Url,
    /// None where Leasehold signs its own.
    pub files: Option<CertificateFiles>,
    pub certificate: Arc<Presented>,
}

pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
    /// None where people's systems trust the chain already.
    pub authority: Option<PathBuf>,
}

/// None where this server has no gateway.
pub async fn address(app: &App, db: &mut Db) -> Result<Option<Address>> {
    let Some(entrance) = &app.offers.gateway else { return Ok(None) };
    let authority = match &entrance.files {
        Some(CertificateFiles { authority: Some(file), .. }) => Some(read(file).await?),
        Some(CertificateFiles { authority: None, .. }) => None,
        None => {
            let known = store::authorities::unexpired(db).await?;
            Some(known.into_iter().map(|it| it.certificate).collect::<String>().into_bytes())
        }
    };
    Ok(Some(Address {
        url: entrance.url.as_str().trim_end_matches('/').into(),
        authority: authority.map(|pem| BASE64_STANDARD.encode(pem)),
        dashboard: app.link(""),
    }))
}

pub async fn renew_certificate(app: &App) -> Result<()> {
    let Some(Entrance { url, files, certificate }) = &app.offers.gateway else { return Ok(()) };
    let Some(files) = files else { return authorities::renew(app, certificate, url).await };
    if let Some(authority) = &files.authority {
        read(authority).await?;
    }
    let loaded = certificate.load(&read(&files.chain).await?, &read(&files.key).await?);
    Ok(loaded.with_context(|| format!("cannot use {} with its key", files.chain.display()))?)
}

/// While a new certificate cannot be had, the last one stays.
pub async fn keep_certificate(app: App) {
    let app = app.on(Lane::Background);
    let renewing = Loop::new(&app, Job::GatewayCertificate, None);
    let has_files = app.offers.gateway.as_ref().is_some_and(|entrance| entrance.files.is_some());
    loop {
        renewing.wait(Some(has_files.then_some(READ_FILES_EVERY))).await;
        renewing.turn(renew_certificate(&app)).await;
    }
}

async fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))
}
