//! The clients of the registered clusters, and the credentials that they are made from.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
};

use super::App;
use crate::{
    cluster::Client,
    domain::{clusters::Credential, values::names::ClusterName},
    error::{Error, Result},
    store,
};

/// Each with its sealed credential, so that a replaced one is never used again.
type ByCluster = HashMap<ClusterName, (Vec<u8>, Client)>;

#[derive(Default)]
pub(super) struct Clients(Mutex<ByCluster>);

impl Clients {
    fn all(&self) -> MutexGuard<'_, ByCluster> {
        self.0.lock().expect("no holder panics")
    }
}

impl App {
    pub(crate) async fn client(&self, name: &ClusterName) -> Result<Client> {
        let sealed = store::clusters::sealed_credential(&mut *self.db().await?, name).await?;
        let sealed = sealed.ok_or(Error::NotFound("cluster"))?;
        self.capacity.reach(name).await?;
        if let Some((_, client)) = self.clients.all().get(name).filter(|(it, _)| *it == sealed) {
            return Ok(client.clone());
        }
        let client = match self.unseal(name, &sealed)? {
            Credential { context: Some(context), .. } => {
                self.own_context(context).await.map_err(Error::Unavailable)?.0
            }
            credential => Client::connect(&credential).await?,
        };
        self.clients.all().insert(name.clone(), (sealed, client.clone()));
        Ok(client)
    }

    /// The cluster's next client opens connections of its own.
    pub(crate) fn forget_client(&self, name: &ClusterName) {
        self.clients.all().remove(name);
    }

    pub fn has_kubeconfig(&self) -> bool {
        self.services.kubeconfig.is_some()
    }

    pub(super) async fn own_context(
        &self,
        context: String,
    ) -> Result<(Client, Credential), String> {
        let file = self
            .services
            .kubeconfig
            .as_deref()
            .ok_or("The server was started without LEASEHOLD_KUBECONFIG.")?;
        let connected = Client::trusted(Some(file), Some(context.clone())).await;
        let (client, endpoint) =
            connected.map_err(|error| format!("LEASEHOLD_KUBECONFIG: {error}"))?;
        Ok((client, Credential::of_context(endpoint, context)))
    }

    pub(super) fn seal(&self, name: &ClusterName, credential: &Credential) -> Vec<u8> {
        self.key.seal(
            &format!("cluster {name}"),
            &serde_json::to_vec(credential).expect("it has only string keys"),
        )
    }

    pub(super) fn unseal(&self, name: &ClusterName, sealed: &[u8]) -> anyhow::Result<Credential> {
        Ok(serde_json::from_slice(&self.key.open(&format!("cluster {name}"), sealed)?)?)
    }
}
