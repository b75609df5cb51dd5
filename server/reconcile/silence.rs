//! Tells connections that have fallen silent, as in a failover, from a cluster that is slow or down.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{app::App, domain::values::names::ClusterName};

/// How long a read may go unanswered before a new connection is tried.
const PATIENCE: Duration = Duration::from_secs(3);
/// How much longer it has, once the new one has answered.
const LAST_CHANCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Silence {
    /// The leader then starts its tasks again, with the new client.
    pub found: CancellationToken,
    testing: Mutex<()>,
}

impl Silence {
    /// Waits for a quick read. A write will not do: admission can hold that up for long.
    pub async fn listen_for<T>(
        &self,
        app: &App,
        cluster: &ClusterName,
        read: impl Future<Output = T>,
    ) -> T {
        let suspicion = async {
            loop {
                sleep(PATIENCE).await;
                let Ok(_testing) = self.testing.try_lock() else { continue };
                if timeout(PATIENCE, Box::pin(answers_afresh(app, cluster))).await == Ok(true) {
                    sleep(LAST_CHANCE).await;
                    self.found.cancel();
                }
            }
        };
        tokio::select! {
            biased;
            answer = read => answer,
            never = suspicion => never,
        }
    }
}

async fn answers_afresh(app: &App, cluster: &ClusterName) -> bool {
    app.forget_client(cluster);
    let Ok(client) = app.client(cluster).await else { return false };
    client.version().await.is_ok()
}
