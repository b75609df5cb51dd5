//! The gateway's connections to each cluster.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use crate::{
    app::{App, gateway::Standing},
    domain::values::names::ClusterName,
    error::Result,
    gateway::agent::Backend,
};

/// Each with its sealed credential, so that a replaced one is never used again.
type ByCluster = HashMap<ClusterName, (Vec<u8>, Arc<Backend>)>;

#[derive(Default)]
pub struct Backends(Mutex<ByCluster>);

impl Backends {
    pub async fn of(&self, app: &App, standing: &Standing) -> Result<Arc<Backend>> {
        let Standing { cluster, sealed_credential, .. } = standing;
        if let Some((sealed, backend)) = self.all().get(cluster)
            && sealed == sealed_credential
        {
            return Ok(backend.clone());
        }
        let backend = Backend::new(Box::pin(app.upstream(cluster, sealed_credential)).await?);
        self.all().insert(cluster.clone(), (sealed_credential.clone(), backend.clone()));
        Ok(backend)
    }

    /// The next call reads the credential anew, from its files or its plugin.
    pub fn forget(&self, cluster: &ClusterName) {
        self.all().remove(cluster);
    }

    fn all(&self) -> MutexGuard<'_, ByCluster> {
        self.0.lock().expect("no holder panics")
    }
}
