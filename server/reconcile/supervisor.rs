//! Takes this replica's share of the clusters, and runs a reconciler for each.
//!
//! All its locks are on one connection. When that misses a beat, every reconciler stops.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{
    leader,
    pace::Pace,
    shares::{self, Move, Standing},
};
use crate::{
    app::{
        App,
        loops::{Job, Loop, Next},
    },
    domain::values::names::ClusterName,
    error::Result,
    store::{
        self, Db,
        connections::{Lane, Session},
        news::{self, Topic},
        replicas::{self, Seat},
    },
};

/// How long a cluster that this replica could not lead is left to the others.
const AFTER_FAILURE: Duration = Duration::from_secs(5);

struct Reconciler {
    credential: Vec<u8>,
    adopted: bool,
    task: AbortOnDropHandle<()>,
}

struct Supervisor {
    app: App,
    /// Dropped before `locks`, so that writes stop before anyone else can lead.
    led: BTreeMap<ClusterName, Reconciler>,
    locks: Db,
    pace: Arc<Pace>,
    replicas: usize,
    vacant_since: BTreeMap<ClusterName, Instant>,
    failed_at: BTreeMap<ClusterName, Instant>,
}

/// Runs until it is dropped.
pub async fn run(app: App) {
    let app = app.on(Lane::Background);
    let leading = Loop::new(&app, Job::Leading, None);
    loop {
        if let Some((session, mut supervisor)) = leading.turn(Supervisor::join(&app)).await {
            session.ended.run_until_cancelled(supervisor.supervise(&leading)).await;
            if !supervisor.led.is_empty() {
                tracing::warn!(clusters = supervisor.led.len(), "stopped reconciling");
            }
            if session.ended.is_cancelled() {
                continue;
            }
        }
        leading.back_off().await;
    }
}

impl Supervisor {
    async fn join(app: &App) -> Result<(Arc<Session>, Self)> {
        let session = app.database.session().await?;
        let mut locks = session.own_connection().await?;
        replicas::offer_to_lead(&mut locks).await?;
        let mut supervisor = Self {
            app: app.clone(),
            led: BTreeMap::new(),
            locks,
            pace: Pace::new().into(),
            replicas: 1,
            vacant_since: BTreeMap::new(),
            failed_at: BTreeMap::new(),
        };
        supervisor.share_out().await?;
        Ok((session, supervisor))
    }

    /// Returns when a turn fails, since the locks may then be lost.
    async fn supervise(&mut self, leading: &Loop) {
        let mut next = Some(None);
        while next.is_some() {
            leading.wait(next).await;
            next = leading.turn(self.share_out()).await;
        }
    }

    async fn share_out(&mut self) -> Result<Next> {
        let seats = replicas::seats(&mut self.locks).await?;
        self.pace.set_clusters(seats.len());
        self.note_replicas(&seats);
        let mut gave_up = self.stop_outdated(&seats).await?;

        let standings = self.standings(&seats);
        for (seat, chosen) in seats.iter().zip(shares::moves(&standings, self.replicas)) {
            match chosen {
                Move::Stay => {}
                Move::Take | Move::Adopt => self.take(seat, chosen == Move::Adopt).await?,
                Move::GiveUp => {
                    self.give_up(&seat.cluster).await?;
                    gave_up = true;
                }
            }
        }
        if gave_up {
            news::announce(&mut self.locks, Topic::Clusters).await?;
        }
        Ok(None)
    }

    /// A replica that has just come may be able to lead what the others could not.
    fn note_replicas(&mut self, seats: &[Seat]) {
        let replicas = seats.first().map_or(1, |seat| seat.replicas as usize);
        if replicas != self.replicas {
            self.replicas = replicas;
            for reconciler in self.led.values_mut() {
                reconciler.adopted = false;
            }
        }
    }

    /// Gives up the clusters that were removed, have another credential, or cannot be led from
    /// here. Returns whether there were any.
    async fn stop_outdated(&mut self, seats: &[Seat]) -> Result<bool> {
        self.failed_at.retain(|_, at| at.elapsed() < AFTER_FAILURE);
        let mut outdated = Vec::new();
        for (cluster, reconciler) in &self.led {
            let seat = seats.iter().find(|seat| seat.cluster == *cluster);
            if seat.is_none_or(|seat| seat.credential != reconciler.credential) {
                outdated.push(cluster.clone());
            } else if reconciler.task.is_finished() {
                self.failed_at.insert(cluster.clone(), Instant::now());
                outdated.push(cluster.clone());
            }
        }
        for cluster in &outdated {
            self.give_up(cluster).await?;
        }
        Ok(!outdated.is_empty())
    }

    fn standings(&mut self, seats: &[Seat]) -> Vec<Standing> {
        let vacant_before = std::mem::take(&mut self.vacant_since);
        let mut standings = Vec::new();
        for Seat { cluster, taken, .. } in seats {
            standings.push(match self.led.get(cluster) {
                Some(reconciler) if reconciler.adopted => Standing::Adopted,
                Some(_) => Standing::Mine,
                None if *taken => Standing::Theirs,
                None if self.failed_at.contains_key(cluster) => Standing::Failed,
                None => {
                    let since = vacant_before.get(cluster).copied().unwrap_or_else(Instant::now);
                    self.vacant_since.insert(cluster.clone(), since);
                    Standing::Vacant { since: since.elapsed() }
                }
            });
        }
        standings
    }

    async fn take(&mut self, seat: &Seat, adopted: bool) -> Result<()> {
        let cluster = &seat.cluster;
        if !store::locks::try_lead(&mut self.locks, cluster).await? {
            return Ok(());
        }
        let task = tokio::spawn(leader::lead(self.app.clone(), cluster.clone(), self.pace.clone()));
        let task = AbortOnDropHandle::new(task);
        let credential = seat.credential.clone();
        self.led.insert(cluster.clone(), Reconciler { credential, adopted, task });
        Ok(())
    }

    async fn give_up(&mut self, cluster: &ClusterName) -> Result<()> {
        if let Some(Reconciler { task, .. }) = self.led.remove(cluster) {
            task.abort();
            let _stopped = task.await;
        }
        Ok(replicas::step_down(&mut self.locks, cluster).await?)
    }
}
