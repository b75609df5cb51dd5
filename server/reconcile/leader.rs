//! Gives each cluster one reconciler among the replicas.

use std::{sync::Arc, time::Duration};

use sqlx::Connection;
use tokio::{sync::Notify, task::JoinSet};

use super::{guardrails, history, observe, operators, probe, stuck, work};
use crate::{
    app::App,
    cluster::Client,
    domain::values::names::ClusterName,
    error::Result,
    store::{self, Db},
};

/// Together well below the time after which Postgres ends a silent session and frees its lock.
const BEAT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(4);

/// What every task of one cluster's loop works with.
#[derive(Clone)]
pub struct Site {
    pub app: App,
    pub cluster: ClusterName,
    pub client: Client,
    /// Held while an operator's objects are written, which each of its namespaces can cause.
    pub installing: Arc<tokio::sync::Mutex<()>>,
    pub guard: Arc<guardrails::Guard>,
}

pub async fn stand_by(app: App, cluster: ClusterName, wake: Arc<Notify>) {
    loop {
        if let Err(error) = lead(&app, &cluster, &wake).await {
            tracing::warn!(%cluster, error = error.for_log(), "stopped reconciling");
        }
        tokio::time::sleep(BEAT).await;
    }
}

async fn lead(app: &App, cluster: &ClusterName, wake: &Arc<Notify>) -> Result<()> {
    let mut lock = Db::connect_with(&app.pool.connect_options()).await?;
    while !store::locks::try_lead(&mut lock, cluster).await? {
        tokio::time::sleep(BEAT).await;
    }
    let site = Site {
        app: app.clone(),
        cluster: cluster.clone(),
        client: app.client(cluster).await?,
        guard: Arc::default(),
        installing: Arc::default(),
    };
    // Dropping the set stops every task in it, so a missed beat stops all writes.
    let mut tasks = JoinSet::new();
    tasks.spawn(write(site.clone(), wake.clone()));
    tasks.spawn(probe::run(site.clone()));
    for watch in observe::WATCHES {
        tasks.spawn(observe::run(site.clone(), watch));
    }
    while tasks.try_join_next().is_none() {
        tokio::time::sleep(BEAT).await;
        // A query, since a bare ping does not reset the server's idle timer.
        let beat = tokio::time::timeout(PATIENCE, store::locks::beat(&mut lock)).await;
        beat.map_err(|_| anyhow::anyhow!("Postgres missed a heartbeat"))??;
    }
    Err(anyhow::anyhow!("one of the cluster's tasks ended").into())
}

/// A restore ends every connection to Postgres, so the histories are compared whenever the lead is
/// taken.
async fn write(site: Site, wake: Arc<Notify>) {
    let era = history::agreed(&site).await;
    let mut tasks = JoinSet::new();
    tasks.spawn(work::run(site.clone(), era, wake));
    tasks.spawn(operators::run(site.clone()));
    tasks.spawn(stuck::run(site.clone()));
    tasks.spawn(guardrails::run(site));
    tasks.join_next().await;
}
