//! Starts a reconciler for each registered cluster, and wakes it when it has work.

use std::{collections::HashMap, sync::Arc, time::Duration};

use sqlx::postgres::PgListener;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::leader;
use crate::{app::App, domain::values::names::ClusterName, error::Result, store};

/// How soon a cluster is noticed if the word of its registration is lost.
const RESCAN: Duration = Duration::from_secs(5);

struct Loop {
    sealed_credential: Vec<u8>,
    wake: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

/// Runs a loop for each cluster, until it is dropped.
pub async fn run(app: App) {
    let mut loops = HashMap::new();
    loop {
        if let Err(error) = supervise(&app, &mut loops).await {
            tracing::warn!(error = error.for_log(), "cannot follow the list of clusters");
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn supervise(app: &App, loops: &mut HashMap<ClusterName, Loop>) -> Result<()> {
    let mut listener = PgListener::connect_with(&app.pool).await?;
    listener.listen(store::sync::CHANNEL).await?;
    loop {
        let registered = store::clusters::sealed_credentials(&mut *app.db().await?).await?;
        loops.retain(|running, _| registered.iter().any(|(name, _)| name == running));
        for (name, sealed_credential) in registered {
            let running = loops.get(&name);
            if running.is_some_and(|running| running.sealed_credential == sealed_credential) {
                continue;
            }
            let wake = Arc::new(Notify::new());
            let task = tokio::spawn(leader::stand_by(app.clone(), name.clone(), wake.clone()));
            let task = AbortOnDropHandle::new(task);
            loops.insert(name, Loop { sealed_credential, wake, _task: task });
        }
        let rescan_at = tokio::time::Instant::now() + RESCAN;
        while let Ok(notification) = tokio::time::timeout_at(rescan_at, listener.recv()).await {
            let cluster = notification?.payload().parse().ok();
            match cluster.and_then(|name| loops.get(&name)) {
                Some(running) => running.wake.notify_one(),
                // It was registered just now.
                None => break,
            }
        }
    }
}
