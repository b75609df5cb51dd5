//! Takes bindings away. One that cannot be removed keeps no other alive.

use strum::VariantArray;

use super::{owner::NamespaceOwner, plan::Sweep};
use crate::{
    cluster::{Fault, Kind},
    domain::bundles::{BundleKey, BundleKind, is_from_a_bundle, kinds::MANAGED_SELECTOR, name_of},
    error::Result,
    reconcile::{context::unanswered, keeper::Keeper},
    store,
};

/// Returns the first fault, once all have been tried or the cluster has stopped answering.
pub async fn remove_all(
    keeper: &mut Keeper<'_, NamespaceOwner<'_>>,
    keys: &[BundleKey],
) -> Result<(), Fault> {
    let mut outcome = Ok(());
    for key in keys {
        let id = keeper.owner.id_of(key);
        match keeper.remove(&id).await {
            Err(fault) if fault.code.is_none() => return Err(fault),
            removed => outcome = outcome.and(removed),
        }
    }
    outcome
}

/// Removes the bindings that were written from some bundle, and are not in the current one.
pub async fn sweep(
    keeper: &mut Keeper<'_, NamespaceOwner<'_>>,
    sweep: &Sweep,
) -> Result<(), Fault> {
    let mut strays = Vec::new();
    for key in written_bindings(&keeper.owner).await? {
        if sweep.spared.contains(&key.to_string()) {
            continue;
        }
        if !sweep.only_own || ever_held(&keeper.owner, &key).await.map_err(unanswered)? {
            strays.push(key);
        }
    }
    remove_all(keeper, &strays).await
}

async fn written_bindings(owner: &NamespaceOwner<'_>) -> Result<Vec<BundleKey>, Fault> {
    let home = owner.record.name.as_str();
    let mut keys = Vec::new();
    for &kind in BundleKind::VARIANTS {
        if !kind.grants_access() {
            continue;
        }
        let within = if kind.outlives_namespace() { "" } else { home };
        let client = &owner.context.client;
        for live in client.list_labelled(Kind::in_bundle(kind), within, MANAGED_SELECTOR).await? {
            if is_from_a_bundle(&live) && kind.home(&live) == Some(home) {
                keys.push(BundleKey { kind, name: name_of(&live).into() });
            }
        }
    }
    Ok(keys)
}

async fn ever_held(owner: &NamespaceOwner<'_>, key: &BundleKey) -> Result<bool> {
    let db = &mut *owner.context.db().await?;
    Ok(store::revisions::ever_held(db, owner.record, &key.to_string()).await?)
}
