//! Use cases, a file for each subject: authorise, open the transaction, call the domain and the
//! store. Pages and REST both call these.

pub mod account;
pub mod adoption;
pub mod audit;
pub mod automation;
pub(crate) mod capacity;
pub mod channels;
pub mod clock;
pub mod clusters;
pub mod declared;
pub mod deliveries;
pub mod denials;
pub mod fleet;
pub mod guardrails;
pub mod idempotency;
pub mod namespaces;
pub mod offboarding;
pub mod operators;
pub mod preflight;
pub mod profiles;
pub mod requests;
pub mod search;
pub mod settings;
pub mod setup;
pub mod single_sign_on;
pub mod sync;
pub mod tenants;
pub mod upkeep;
pub mod users;
pub mod workflows;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::Context;
use capacity::aside;
use serde::{Deserialize, Deserializer};
use sqlx::{PgPool, Postgres, pool::PoolConnection};
use tokio::sync::Notify;
use url::Url;

pub use crate::store::{Page, Paging};
use crate::{
    access::{SecretKey, oidc::Provider},
    cluster::Client,
    domain::{clusters::Credential, values::names::ClusterName},
    error::{Error, Result},
    store,
};

pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

/// What every use case works with. Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub(crate) pool: PgPool,
    pub(crate) key: SecretKey,
    pub public_url: Url,
    services: Services,
    /// By sealed credential, so that a replaced one is never used again.
    clients: Mutex<HashMap<ClusterName, (Vec<u8>, Client)>>,
    counted: denials::Counted,
    pub(crate) capacity: capacity::Capacity,
    /// Wakes the loop that works pending requests out again.
    stale_requests: Notify,
    roster: guardrails::Roster,
}

/// The services outside that the server was started with.
#[derive(Default)]
pub struct Services {
    /// The sender of mail, where there is a mail server.
    pub mail_from: Option<String>,
    pub provider: Option<Provider>,
    /// The server's own kubeconfig.
    pub kubeconfig: Option<PathBuf>,
    /// The admission webhooks, where they are on.
    pub gate: Option<Arc<guardrails::gate::Gate>>,
}

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    /// Migrates the database, and refuses a key that does not open what it holds.
    pub async fn open(
        database_url: &str,
        key: SecretKey,
        public_url: Url,
        services: Services,
    ) -> anyhow::Result<Self> {
        let pool = store::open(database_url).await?;
        let app = Self(Arc::new(Shared {
            pool,
            key,
            public_url,
            services,
            clients: Mutex::default(),
            counted: Default::default(),
            capacity: Default::default(),
            stale_requests: Notify::new(),
            roster: Default::default(),
        }));
        for (name, sealed) in store::clusters::sealed_credentials(&mut *app.db().await?).await? {
            app.unseal(&name, &sealed).context("cannot start with this LEASEHOLD_SECRET_KEY")?;
        }
        guardrails::ship(&mut *app.db().await?).await?;
        Ok(app)
    }

    pub fn gate(&self) -> Option<&Arc<guardrails::gate::Gate>> {
        self.services.gate.as_ref()
    }

    pub(crate) async fn db(&self) -> Result<PoolConnection<Postgres>> {
        Ok(self.pool.acquire().await?)
    }

    pub(crate) async fn begin(&self) -> Result<Transaction> {
        Ok(self.pool.begin().await?)
    }

    /// Runs one piece of work, such as a call.
    pub async fn attend<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        Ok(work.await)
    }

    pub async fn is_ready(&self) -> Result<()> {
        Ok(store::ping(&mut *self.db().await?).await?)
    }

    /// The address of a page, for mail and other systems.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.as_str().trim_end_matches('/'))
    }

    pub(crate) async fn client(&self, name: &ClusterName) -> Result<Client> {
        let sealed = store::clusters::sealed_credential(&mut *self.db().await?, name).await?;
        let sealed = sealed.ok_or(Error::NotFound("cluster"))?;
        self.capacity.reach(name).await?;
        let clients = || self.clients.lock().expect("no holder panics");
        if let Some((_, client)) = clients().get(name).filter(|(known, _)| *known == sealed) {
            return Ok(client.clone());
        }
        let client = match self.unseal(name, &sealed)? {
            Credential { context: Some(context), .. } => {
                self.own_context(context).await.map_err(Error::Unavailable)?.0
            }
            credential => Client::connect(&credential).await?,
        };
        clients().insert(name.clone(), (sealed, client.clone()));
        Ok(client)
    }

    pub fn has_kubeconfig(&self) -> bool {
        self.services.kubeconfig.is_some()
    }

    async fn own_context(&self, context: String) -> Result<(Client, Credential), String> {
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

    fn seal(&self, name: &ClusterName, credential: &Credential) -> Vec<u8> {
        self.key.seal(
            &format!("cluster {name}"),
            &serde_json::to_vec(credential).expect("it has only string keys"),
        )
    }

    fn unseal(&self, name: &ClusterName, sealed: &[u8]) -> anyhow::Result<Credential> {
        Ok(serde_json::from_slice(&self.key.open(&format!("cluster {name}"), sealed)?)?)
    }
}

/// For `deserialize_with` in a patch: tells a field that is set to null from one that is left out.
fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}
