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

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::access::shares::Party;

    fn call_from(host: u8) -> Call {
        Call::new(Party::stranger([192, 0, 2, host].into()))
    }

    #[tokio::test]
    async fn dry_runs_are_capped_for_each_cluster_by_itself() {
        let capacity = Capacity::default();
        let call = call_from(1);
        let start = |cluster: &str| {
            let cluster = cluster.parse().unwrap();
            call.run(capacity.start_dry_run(&cluster)).now_or_never()
        };
        let mut running: Vec<_> = std::iter::from_fn(|| start("busy")).take(100).collect();
        assert_eq!(running.len(), capacity.limits().dry_runs_at_once);
        assert!(start("other").is_some());
        running.pop();
        assert!(start("busy").is_some());
    }

    #[tokio::test]
    async fn callers_who_fill_a_cluster_leave_it_open_to_the_loops() {
        let capacity = Capacity::default();
        let cluster = "busy".parse().unwrap();
        let reaches = |call: &Call| call.run(capacity.reach(&cluster)).now_or_never().is_some();
        let admitted: Vec<_> = (0..20).map(call_from).filter(reaches).collect();
        assert_eq!(admitted.len(), CALLS.per_group);
        assert!(reaches(&admitted[0]), "a call needs only one place");
        assert!(capacity.reach(&cluster).now_or_never().is_some());
    }
}
