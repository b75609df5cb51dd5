//! What each cluster has promised, has and uses, and what is out of sync there.

use serde::Serialize;
use utoipa::ToSchema;

use super::Health;
pub(crate) use crate::store::provided::LostSource;
use crate::{
    access::Caller,
    app::{App, Page, Paging, namespaces::NamespaceSummary},
    domain::{
        clusters::Cluster,
        quota::{quantity::Quantity, resources::amount},
    },
    error::Result,
    store,
};

/// One resource of a cluster.
#[derive(Debug, Serialize, ToSchema)]
pub struct Commitment {
    pub resource: String,
    /// The sum of the approved quotas.
    pub promised: Quantity,
    /// What the managed namespaces hold of it.
    pub used: Quantity,
    /// What schedulable nodes can give. Null where none reports it.
    pub capacity: Option<Quantity>,
}

impl Commitment {
    pub fn is_over(&self) -> bool {
        self.capacity.is_some_and(|capacity| self.promised > capacity)
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FleetEntry {
    pub cluster: Cluster,
    #[serde(flatten)]
    pub health: Health,
    pub resources: Vec<Commitment>,
    /// The first ten namespaces that are out of sync, contested or paused.
    pub troubled: Vec<NamespaceSummary>,
}

/// For the metrics, which name clusters and count.
pub async fn health(app: &App) -> Result<Vec<Health>> {
    Ok(store::fleet::health(&mut *app.db().await?).await?)
}

pub async fn overview(app: &App, caller: &Caller, paging: &Paging) -> Result<Page<FleetEntry>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let Page { items: clusters, next } = store::clusters::list(db, paging).await?;
    let (mut healths, mut items) = (store::fleet::health(db).await?, Vec::new());
    for cluster in clusters {
        let Some(at) = healths.iter().position(|health| health.cluster == cluster.name) else {
            continue;
        };
        let health = healths.swap_remove(at);
        let commitment = |(resource, promised): (&String, &Quantity)| Commitment {
            resource: resource.clone(),
            promised: *promised,
            used: amount(&health.tally.used, resource),
            capacity: health.capacity.get(resource).copied(),
        };
        let promised = health.tally.promised.iter();
        let resources = promised
            .filter(|(key, _)| key.starts_with("requests.") || *key == "pods")
            .map(commitment)
            .collect();
        let troubled =
            store::fleet::troubled(db, &cluster.name).await?.into_iter().map(Into::into).collect();
        items.push(FleetEntry { cluster, health, resources, troubled });
    }
    Ok(Page { items, next })
}

/// The sources of copies that cannot be followed. Empty for all but admins and auditors.
pub(crate) async fn lost_sources(app: &App, caller: &Caller) -> Result<Vec<LostSource>> {
    if !caller.oversees() {
        return Ok(Vec::new());
    }
    Ok(store::provided::lost(&mut *app.db().await?).await?)
}
