//! What an admin needs to make a cluster send its audit events.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    access::{Caller, secrets},
    app::{App, clusters},
    domain::{
        DateTime,
        denials::setup::{self, POLICY, TOKEN_PREFIX},
        values::names::{ClusterName, SYSTEM},
    },
    error::Result,
    store::{audit, denials::feeds},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct Feed {
    pub url: String,
    /// For the API server's `--audit-policy-file`.
    pub policy: &'static str,
    /// Null while the cluster has no ingest token.
    pub token_created_at: Option<DateTime>,
    pub received_at: Option<DateTime>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuedFeed {
    #[serde(flatten)]
    pub feed: Feed,
    /// Shown this once. It can only send this cluster's audit events.
    pub token: String,
    /// For the API server's `--audit-webhook-config-file`. It holds the token.
    pub kubeconfig: String,
}

pub async fn feed(app: &App, caller: &Caller, cluster: &ClusterName) -> Result<Feed> {
    caller.must_oversee()?;
    clusters::get(app, caller, cluster).await?;
    let (token_created_at, received_at) = feeds::times(&mut *app.db().await?, cluster).await?;
    Ok(Feed {
        url: app.link(&setup::route(cluster)),
        policy: POLICY,
        token_created_at,
        received_at,
    })
}

/// The token before stops working.
pub async fn issue_token(app: &App, caller: &Caller, cluster: &ClusterName) -> Result<IssuedFeed> {
    caller.must_be_admin()?;
    caller.must_be_able_to_make_lasting("an ingest token")?;
    let token = format!("{TOKEN_PREFIX}{}", secrets::generate());
    set_token(app, caller.name(), cluster, Some(&token)).await?;
    let feed = feed(app, caller, cluster).await?;
    Ok(IssuedFeed { kubeconfig: setup::kubeconfig(&feed.url, &token), feed, token })
}

pub async fn revoke_token(app: &App, caller: &Caller, cluster: &ClusterName) -> Result<()> {
    caller.must_be_admin()?;
    set_token(app, caller.name(), cluster, None).await
}

/// For the demo, whose API server holds its token before the cluster is registered.
pub async fn adopt_token(app: &App, cluster: &ClusterName, token: &str) -> Result<()> {
    set_token(app, SYSTEM, cluster, Some(token)).await
}

async fn set_token(
    app: &App,
    actor: &str,
    cluster: &ClusterName,
    token: Option<&str>,
) -> Result<()> {
    let mut tx = app.begin().await?;
    clusters::find(&mut tx, cluster).await?;
    feeds::set_token(&mut tx, cluster, token.map(secrets::hash).as_deref()).await?;
    let action = if token.is_some() {
        "cluster.ingest_token_issued"
    } else {
        "cluster.ingest_token_revoked"
    };
    audit::record(actor, action, cluster).write(&mut tx).await?;
    Ok(tx.commit().await?)
}
