//! Counts each audited call once, however often and by whichever way it is reported.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use super::record;
use crate::{
    app::App,
    domain::{
        denials::{
            Source,
            audit::{Batch, Receipt},
        },
        values::names::ClusterName,
    },
    error::Result,
    store::{
        self,
        denials::{counted, feeds},
    },
};

/// This replica's copy of the ids in the store, so that an event costs no query.
#[derive(Default)]
pub(in crate::app) struct Counted(Mutex<HashMap<ClusterName, Arc<tokio::sync::Mutex<Recent>>>>);

#[derive(Default)]
struct Recent {
    position: i64,
    ids: foldhash::HashSet<u64>,
}

impl Counted {
    fn of(&self, cluster: &ClusterName) -> Arc<tokio::sync::Mutex<Recent>> {
        self.0.lock().expect("no holder panics").entry(cluster.clone()).or_default().clone()
    }
}

/// Returns the denials that were counted.
pub(in crate::app) async fn count_once(
    app: &App,
    cluster: &ClusterName,
    batch: Batch,
    receipt: &mut Receipt,
) -> Result<Vec<i64>> {
    let copy = app.counted.of(cluster);
    let mut copy = copy.lock().await;
    // It is put back only after the commit, so a failure leaves nothing in it that the store lacks.
    let mut recent = std::mem::take(&mut *copy);
    let mut tx = app.begin().await?;
    store::locks::denials(&mut tx, cluster).await?;
    let floor = feeds::floor(&mut tx, cluster).await?;
    for (position, ids) in counted::audit_since(&mut tx, cluster, recent.position).await? {
        recent.ids.extend(ids.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        recent.position = position;
    }
    let mut new = Vec::new();
    let sightings = batch.tally(floor, receipt, |id| {
        let is_new = recent.ids.insert(id);
        new.extend(is_new.then(|| id.to_le_bytes()));
        is_new
    });
    let mut denials = Vec::new();
    if let Some(newest) = sightings.iter().map(|seen| seen.last).max() {
        recent.position = counted::add_audit(&mut tx, cluster, new.as_flattened(), newest).await?;
        denials = record(&mut tx, cluster, Source::Audit, &sightings).await?;
    }
    let held = counted::trim_audit(&mut tx, cluster).await? as usize;
    tx.commit().await?;
    // A copy that holds much that the store has forgotten is read anew.
    if recent.ids.len() <= held + held / 2 {
        *copy = recent;
    }
    Ok(denials)
}
