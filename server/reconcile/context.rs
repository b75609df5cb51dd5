//! What every task of one cluster's reconciler works with.

use std::sync::Arc;

use sqlx::{Postgres, pool::PoolConnection};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    app::{App, guardrails::Need},
    cluster::{Client, Fault},
    domain::values::names::ClusterName,
    error::{Error, Result},
};

#[derive(Clone)]
pub struct Context {
    pub app: App,
    pub cluster: ClusterName,
    pub client: Client,
    /// Held while an operator's objects are written, which each of its namespaces can cause.
    pub installing: Arc<Mutex<()>>,
    /// Held during a pass over the guardrails.
    pub guardrails: Arc<Mutex<GuardrailMemory>>,
}

/// What one pass over the guardrails leaves for the next.
pub struct GuardrailMemory {
    /// What the last pass installed, unless it failed.
    pub installed: Option<Need>,
    /// A pass wrote something, and failed before it saw that take effect.
    pub failed: bool,
    pub verified: Instant,
}

impl Context {
    pub async fn new(app: &App, cluster: &ClusterName) -> Result<Self> {
        let memory = GuardrailMemory { installed: None, failed: false, verified: Instant::now() };
        Ok(Self {
            app: app.clone(),
            cluster: cluster.clone(),
            client: app.client(cluster).await?,
            installing: Arc::default(),
            guardrails: Arc::new(Mutex::new(memory)),
        })
    }

    pub async fn db(&self) -> Result<PoolConnection<Postgres>> {
        self.app.db().await
    }
}

/// For a question to Postgres in the midst of writing to the cluster: the pass stops, and is tried
/// again.
pub fn unanswered(error: Error) -> Fault {
    tracing::warn!(error = error.for_log(), "cannot ask Postgres");
    Fault::passing("Leasehold's database did not answer.".into())
}
