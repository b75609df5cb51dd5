//! Use cases, a file for each subject: authorise, open the transaction, call the domain and the
//! store. Pages and REST both call these.

pub mod account;
pub mod adoption;
pub mod audit;
mod authorities;
pub mod automation;
mod calls;
pub(crate) mod capacity;
pub mod channels;
mod clients;
pub mod clock;
pub mod clusters;
pub mod declared;
pub mod deliveries;
pub mod denials;
pub(crate) mod doctor;
pub mod fleet;
pub(crate) mod gateway;
pub mod guardrails;
pub(crate) mod health;
pub mod idempotency;
pub(crate) mod loops;
pub mod namespaces;
pub mod offboarding;
pub mod operators;
pub mod preflight;
pub mod profiles;
pub mod requests;
mod restarts;
pub(crate) mod saves;
pub mod search;
pub mod settings;
pub mod setup;
pub mod single_sign_on;
pub(crate) mod suggestions;
pub mod sync;
pub mod tenants;
pub(crate) mod updates;
pub mod upkeep;
pub(crate) mod usage;
pub mod users;
pub mod workflows;

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use capacity::aside;
use serde::{Deserialize, Deserializer};
use url::Url;

pub(crate) use crate::store::connections::Transaction;
pub use crate::store::{Page, Paging};
use crate::{
    access::{SecretKey, oidc::Provider},
    domain::values::names::{ClusterName, Image},
    error::Result,
    store::{
        self,
        connections::{self, Connection, Database, Lane},
        news::Topic,
    },
};

/// What every use case works with. Cheap to clone.
#[derive(Clone)]
pub struct App {
    shared: Arc<Shared>,
    /// Whose connections to Postgres it uses.
    lane: Lane,
}

pub struct Shared {
    pub(crate) database: Database,
    pub(crate) key: SecretKey,
    pub public_url: Url,
    services: Services,
    pub(crate) offers: Offers,
    clients: clients::Clients,
    counted: denials::Counted,
    pub(crate) capacity: capacity::Capacity,
    roster: guardrails::Roster,
    loops: loops::Loops,
    latest_figures: health::LatestFigures,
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

/// What the server offers besides its pages and REST.
#[derive(Default)]
pub(crate) struct Offers {
    pub gateway: Option<gateway::Entrance>,
    /// Leasehold's own image, from which an operator's scope proxy runs.
    pub image: Option<Image>,
    pub mail: Option<Box<dyn doctor::MailProbe>>,
}

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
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
        Self::open_with(database_url, key, public_url, services, Offers::default()).await
    }

    pub(crate) async fn open_with(
        database_url: &str,
        key: SecretKey,
        public_url: Url,
        services: Services,
        offers: Offers,
    ) -> anyhow::Result<Self> {
        let database = Database::connect(store::migrate(database_url).await?).await?;
        let shared = Shared {
            database,
            key,
            public_url,
            services,
            offers,
            clients: Default::default(),
            counted: Default::default(),
            capacity: Default::default(),
            roster: Default::default(),
            loops: Default::default(),
            latest_figures: Default::default(),
        };
        let app = Self { shared: shared.into(), lane: Lane::Callers };
        app.attend(app.prepare()).await??;
        Ok(app)
    }

    async fn prepare(&self) -> anyhow::Result<()> {
        let db = &mut *self.on(Lane::Background).db().await?;
        for (name, sealed) in store::clusters::sealed_credentials(db).await? {
            self.unseal(&name, &sealed).context("cannot start with this LEASEHOLD_SECRET_KEY")?;
        }
        let mut tx = sqlx::Connection::begin(db).await?;
        updates::ship(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    pub fn gate(&self) -> Option<&Arc<guardrails::gate::Gate>> {
        self.services.gate.as_ref()
    }

    pub(crate) fn has_gateway(&self) -> bool {
        self.offers.gateway.is_some()
    }

    /// The same, with another lane's connections.
    pub(crate) fn on(&self, lane: Lane) -> Self {
        Self { shared: self.shared.clone(), lane }
    }

    pub(crate) async fn db(&self) -> Result<Connection> {
        Ok(self.database.session().await?.connection(self.lane).await?)
    }

    pub(crate) async fn begin(&self) -> Result<Transaction> {
        Ok(self.database.session().await?.transaction(self.lane).await?)
    }

    /// Runs one piece of work, such as a call. It is cut off if Postgres falls silent while it
    /// holds a connection.
    pub(crate) fn attend<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T>> {
        let attended = connections::attend(work);
        async { attended.await.ok_or_else(|| sqlx::Error::PoolClosed.into()) }
    }

    /// Wakes this replica's loops that wait for a topic on a cluster.
    pub(crate) fn publish(&self, topic: Topic, cluster: &ClusterName) {
        self.database.news.publish(topic, Some(cluster));
    }

    pub async fn is_ready(&self) -> Result<()> {
        health::readiness(self).map(drop)
    }

    /// The address of a page, for mail and other systems.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.as_str().trim_end_matches('/'))
    }
}

/// For `deserialize_with` in a patch: tells a field that is set to null from one that is left out.
fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}
