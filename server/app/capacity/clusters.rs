//! Caps what callers have Leasehold ask of one cluster, which must still hear its revocations.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use super::Capacity;
use crate::{
    access::shares::{
        Lease, Queue, Share,
        call::{Call, current_party},
    },
    domain::values::names::ClusterName,
    error::Result,
};

const CALLS: Share = Share {
    what: "calls that reach one cluster",
    total: 16,
    per_group: 8,
    per_caller: 8,
    waiting: 64,
    patience: Duration::from_secs(30),
};

#[derive(Default)]
pub(super) struct Clusters(Mutex<HashMap<ClusterName, Queues>>);

#[derive(Clone, Default)]
struct Queues {
    calls: Queue,
    dry_runs: Queue,
}

impl Capacity {
    /// The current call keeps its place until it ends. Leasehold's own loops need none.
    pub(in crate::app) async fn reach(&self, cluster: &ClusterName) -> Result<()> {
        if let Some(call) = Call::current().filter(|call| !call.holds(cluster)) {
            let place = self.queues(cluster).calls.take(&call.party, 1, CALLS).await?;
            call.hold_as(cluster, place);
        }
        Ok(())
    }

    pub(in crate::app) async fn start_dry_run(&self, cluster: &ClusterName) -> Result<Lease> {
        let party = current_party();
        let total = self.limits().dry_runs_at_once;
        let own = if self.pace.has_company(&party) { 1 } else { total };
        let share = Share {
            what: "dry runs on one cluster",
            total,
            per_group: own,
            per_caller: own,
            waiting: 256,
            ..CALLS
        };
        Ok(self.queues(cluster).dry_runs.take(&party, 1, share).await?)
    }

    fn queues(&self, cluster: &ClusterName) -> Queues {
        let mut all = self.clusters.0.lock().expect("no holder panics");
        all.entry(cluster.clone()).or_default().clone()
    }
}
