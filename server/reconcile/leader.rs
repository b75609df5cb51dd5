//! Gives each cluster one reconciler among the replicas.

use std::{sync::Arc, time::Duration};

use sqlx::Connection;
use strum::VariantArray;
use tokio::{sync::Notify, task::JoinSet};

use super::{context::Context, guardrails, history, namespaces, observe, operators, probe, stuck};
use crate::{
    app::App,
    domain::{bundles::BundleKind, values::names::ClusterName},
    error::Result,
    store::{self, Db},
};

/// Together well below the time after which Postgres ends a silent session and frees its lock.
const BEAT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(4);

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
    let context = Context::new(app, cluster).await?;
    // Dropping the set stops every task in it, so a missed beat stops all writes.
    let mut tasks = JoinSet::new();
    tasks.spawn(write(context.clone(), wake.clone()));
    tasks.spawn(probe::run(context.clone()));
    tasks.spawn(observe::events(context.clone()));
    for &kind in BundleKind::VARIANTS {
        tasks.spawn(observe::objects(context.clone(), kind));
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
async fn write(context: Context, wake: Arc<Notify>) {
    let mut history = history::compare(&context).await;
    while history.cluster_paused {
        // These passes only take access away.
        tokio::select! {
            () = namespaces::queue::run(context.clone(), history, wake.clone()) => return,
            () = history::resumed(&context) => {}
        }
        history = history::compare(&context).await;
        // Passes that ran just after the admin's decision have backed off.
        if let Err(error) = retry_now(&context).await {
            let cluster = &context.cluster;
            tracing::warn!(%cluster, error = error.for_log(), "cannot end the back-off");
        }
    }
    let mut tasks = JoinSet::new();
    tasks.spawn(namespaces::queue::run(context.clone(), history, wake));
    tasks.spawn(operators::queue::run(context.clone()));
    tasks.spawn(operators::queue::inspect(context.clone()));
    tasks.spawn(stuck::run(context.clone()));
    tasks.spawn(guardrails::pass::run(context));
    tasks.join_next().await;
}

async fn retry_now(context: &Context) -> Result<()> {
    Ok(store::sync::retry_now(&mut *context.db().await?, &context.cluster).await?)
}
