//! The part of a namespace's pass that writes and removes what its profile provides.
//!
//! One that the cluster will not take is a gap: it is shown and tried again, and stops no other.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    copy,
    owner::{ProfileKeeper, ProfileOwner},
};
use crate::{
    cluster::Fault,
    domain::{
        bundles::{Backlog, BundleKey, Provided, Revision, key_of},
        clipped,
        values::labels,
    },
    error::Result,
    reconcile::{
        keeper::{Due, Keeper},
        namespaces::owner::NamespaceOwner,
        provider::with_remedy,
    },
    store::{
        self,
        namespaces::Namespace,
        provided::{Gaps, Holdings},
    },
};

const LONGEST_WRITE: Duration = Duration::from_secs(15);

/// By revision: why some of what it brought is not on the cluster.
pub type GapsByRevision = BTreeMap<i32, String>;

/// What one pass has to do.
struct Work {
    keep: Vec<(Provided, Due)>,
    remove: Vec<Provided>,
}

/// `namespace` gets the UIDs and the drift.
pub async fn supply(
    namespace: &mut Keeper<NamespaceOwner<'_>>,
    current: &Revision,
    backlog: &Backlog,
) -> Result<Result<GapsByRevision, Fault>> {
    let NamespaceOwner { context, record, .. } = namespace.owner;
    let has_drifted = record.drift_generation > record.synced_generation;
    let touches_one = backlog.touched.iter().any(|key| BundleKey::parse(key).is_none());
    if !(current.spec.provides() || touches_one || has_drifted) {
        return Ok(Ok(GapsByRevision::new()));
    }
    let held = store::provided::of(&mut *context.db().await?, record).await?;
    let work = plan(record, current, backlog, &held);
    let mut gaps = held.gaps.clone();
    let mut removed = Vec::new();
    if !work.keep.is_empty() || !work.remove.is_empty() {
        let all = work.keep.iter().map(|(provided, _)| provided).chain(&work.remove);
        let needed: BTreeSet<_> = all.clone().map(Provided::right).collect();
        match context.provider.rights_to(&needed).await? {
            Ok(rights) => {
                let owner = ProfileOwner { namespace: namespace.owner, rights };
                let mut keeper = Keeper::new(owner, namespace.uids.clone());
                let outcome = execute(&mut keeper, &work, &mut gaps, &mut removed).await;
                namespace.uids = keeper.uids;
                namespace.drift.extend(keeper.drift);
                if let Err(fault) = outcome {
                    return Ok(Err(fault));
                }
            }
            Err(fault) if is_passing(&fault) => return Ok(Err(fault)),
            Err(fault) => gaps.extend(all.map(|it| (it.key(), fault.message.clone()))),
        }
    }
    if gaps != held.gaps || !removed.is_empty() {
        store::provided::record(&mut *context.db().await?, record, &removed, &gaps).await?;
    }
    // Once it is let go, nothing would try again.
    if current.spec.life.let_go
        && let Some((key, why)) = work.remove.iter().find_map(|it| gaps.get_key_value(&it.key()))
    {
        return Ok(Err(Fault::refusal(format!("{key} cannot be removed. {why}"))));
    }
    Ok(Ok(by_revision(current, &held, &gaps)))
}

fn plan(record: &Namespace, current: &Revision, backlog: &Backlog, held: &Holdings) -> Work {
    let wanted = current.bundle.provided();
    let departed = held.provided.iter().filter(|(key, _)| !wanted.contains_key(*key));
    let remove = departed.map(|(_, provided)| provided.clone()).collect();
    if current.spec.life.let_go {
        return Work { keep: Vec::new(), remove };
    }
    let check_all = record.drift_generation > record.synced_generation || record.attempts > 0;
    let mut keep = Vec::new();
    for object in current.stamped() {
        let Some(provided) = Provided::of(&object) else { continue };
        let is_revised = !record.was_applied() || backlog.touched.contains(&key_of(&object));
        // A gap is tried again with the drift, so that it slows no other request.
        let changed = is_revised || (check_all && held.gaps.contains_key(&provided.key()));
        if changed || check_all {
            keep.push((provided, Due { object, changed }));
        }
    }
    // A workload's pods need the others.
    keep.sort_by_key(|(provided, _)| provided.id_in("").rank());
    Work { keep, remove }
}

async fn execute(
    keeper: &mut ProfileKeeper<'_>,
    work: &Work,
    gaps: &mut Gaps,
    removed: &mut Vec<String>,
) -> Result<(), Fault> {
    for provided in &work.remove {
        if note(gaps, provided, in_time(remove(keeper, provided)).await)? {
            removed.push(provided.key());
        }
    }
    for (provided, due) in &work.keep {
        note(gaps, provided, in_time(keep(keeper, provided, due)).await)?;
    }
    Ok(())
}

async fn keep(keeper: &mut ProfileKeeper<'_>, provided: &Provided, due: &Due) -> Result<(), Fault> {
    let is_new = due.changed && !keeper.uids.contains_key(&provided.key());
    match provided.copy_source() {
        Some(source) => copy::keep(keeper, &source, due).await,
        None if is_new => keeper.add(due).await,
        None => keeper.keep(due).await,
    }
}

/// An object whose own webhook hangs must be a gap, and not a cluster that seems to be down.
async fn in_time(write: impl Future<Output = Result<(), Fault>>) -> Result<(), Fault> {
    let late = || {
        let seconds = LONGEST_WRITE.as_secs();
        Err(Fault::refusal(format!("The cluster did not take it within {seconds} s.")))
    };
    tokio::time::timeout(LONGEST_WRITE, write).await.unwrap_or_else(|_elapsed| late())
}

/// Returns whether it went well, or the fault that ends the pass.
fn note(gaps: &mut Gaps, provided: &Provided, outcome: Result<(), Fault>) -> Result<bool, Fault> {
    match outcome {
        Ok(()) => gaps.remove(&provided.key()),
        Err(fault) if is_passing(&fault) => return Err(fault),
        Err(fault) => gaps.insert(provided.key(), clipped(&with_remedy(fault).message, 600)),
    };
    Ok(!gaps.contains_key(&provided.key()))
}

/// Whether a fault says nothing about the object, and is likely to be over in a moment.
fn is_passing(fault: &Fault) -> bool {
    matches!(fault.code, None | Some(401 | 409 | 429))
        || fault.message.contains("status unknown for quota")
}

async fn remove(keeper: &mut ProfileKeeper<'_>, provided: &Provided) -> Result<(), Fault> {
    let id = provided.id_in(&keeper.owner.namespace.record.name);
    if provided.is_volume_claim() {
        keeper.amend(&id, |_| Some(unmarked())).await?;
    } else if provided.is_default_account() {
        keeper.give_up(&id).await?;
    } else {
        keeper.remove(&id).await?;
    }
    keeper.uids.remove(&provided.key());
    Ok(())
}

/// A merge patch that leaves an object to the tenant.
fn unmarked() -> Value {
    json!({"metadata": {
        "labels": {labels::MANAGED_BY: null, labels::PROVIDED: null},
        "annotations": {
            labels::PROVIDED: null, labels::REVISION: null, labels::REQUEST: null,
            labels::APPROVERS: null,
        },
    }})
}

/// A gap fails only the request that brought its object.
fn by_revision(current: &Revision, held: &Holdings, gaps: &Gaps) -> GapsByRevision {
    let mut all = GapsByRevision::new();
    for (key, why) in gaps {
        let Some(Provided { kind, name, .. }) = held.provided.get(key) else { continue };
        let Some(provenance) = current.provenance.get(&format!("{kind}/{name}")) else { continue };
        let opening = || "All else is applied, and this is tried again.".to_owned();
        let text = all.entry(provenance.revision).or_insert_with(opening);
        *text = clipped(&format!("{text} {kind} {name}: {why}"), 2000);
    }
    all
}
