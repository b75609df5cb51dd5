//! Looks for a record's Namespace on the cluster, and says whose it is.

use serde_json::Value;

use super::owner::NamespaceOwner;
use crate::{
    cluster::{Fault, kinds},
    domain::bundles::{Era, Mark, stamp_of},
    error::Result,
    reconcile::{context::unanswered, keeper::Keeper},
    store::{self, namespaces::Phase},
};

pub enum Found {
    Ours(Value),
    /// Ours, and marked with a later revision than this pass has.
    Ahead,
    Missing,
    /// Somebody made another namespace of that name.
    Replaced,
    /// Another Leasehold, or another record of this one, has stamped it.
    Stamped,
}

pub async fn find(keeper: &Keeper<NamespaceOwner<'_>>, era: &Era) -> Result<Found, Fault> {
    let NamespaceOwner { context, record, .. } = keeper.owner;
    let read = context.client.get(kinds::NAMESPACE, "", &record.name);
    let Some(live) = context.unless_silent(read).await? else {
        return Ok(Found::Missing);
    };
    if stamp_of(&live) != Some(record.id) {
        if is_anothers(&keeper.owner, era, &live).await.map_err(unanswered)? {
            return Ok(Found::Stamped);
        }
        if !keeper.is_recorded(&live) {
            return Ok(Found::Replaced);
        }
        // It is yet to be adopted, so any mark is an earlier record's.
        if !record.was_applied() {
            return Ok(Found::Ours(live));
        }
    }
    let is_later = |mark: Mark| mark.era != *era || mark.revision > record.revision;
    if era.read(&live).is_some_and(is_later) {
        return Ok(Found::Ahead);
    }
    Ok(Found::Ours(live))
}

/// Whether a stamp that is not this record's is that of a record which may still manage it.
async fn is_anothers(owner: &NamespaceOwner<'_>, era: &Era, live: &Value) -> Result<bool> {
    let Some(stamp) = stamp_of(live) else { return Ok(false) };
    let phase = store::namespaces::phase_of(&mut *owner.context.db().await?, stamp).await?;
    Ok(match phase {
        Some(Phase::Active | Phase::Deleting) => true,
        Some(Phase::Gone) => false,
        // Under this cluster's own mark, the stamp was edited, or is from a history that was lost.
        None => Mark::of(live).is_none_or(|mark| mark.era.id != era.id),
    })
}
