//! What each cluster has promised, has and uses, and what is out of sync there.

use serde::Serialize;
use utoipa::ToSchema;

use super::Health;
use crate::{
    access::Caller,
    app::{
        App, Page, Paging,
        namespaces::{NamespaceFilter, NamespaceState, NamespaceSummary},
    },
    domain::{
        budget,
        clusters::Cluster,
        quantity::Quantity,
        resources::{self, Resources, amount},
    },
    error::Result,
    store,
};

const MOST_TROUBLED: usize = 10;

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
        let Some(at) = healths.iter().position(|health| health.cluster == cluster.name) else { continue };
        let filter = NamespaceFilter { cluster: Some(cluster.name.clone()), ..NamespaceFilter::default() };
        let namespaces = store::namespaces::list(db, caller.scope(), &filter, &Paging::all()).await?.items;
        let (mut promised, mut used) = (Resources::new(), Resources::new());
        for namespace in &namespaces {
            resources::add(&mut promised, &namespace.claim);
            resources::add(&mut used, &budget::combined(&namespace.quotas).used);
        }
        let capacity = store::fleet::capacity(db, &cluster.name).await?;
        let commitment = |(resource, promised): (String, Quantity)| Commitment {
            promised,
            used: amount(&used, &resource),
            capacity: capacity.get(&resource).copied(),
            resource,
        };
        promised.retain(|resource, _| resource.starts_with("requests.") || resource == "pods");
        let troubled = namespaces.into_iter().map(NamespaceSummary::from).filter(|namespace| {
            namespace.contested || !matches!(namespace.state, NamespaceState::Ready | NamespaceState::Frozen)
        });
        items.push(FleetEntry {
            cluster,
            health: healths.swap_remove(at),
            resources: promised.into_iter().map(commitment).collect(),
            troubled: troubled.take(MOST_TROUBLED).collect(),
        });
    }
    Ok(Page { items, next })
}
