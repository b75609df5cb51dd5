//! Takes bindings away. One that cannot be removed keeps no other alive.

use serde_json::Value;
use strum::VariantArray;

use super::{owner::NamespaceOwner, plan::Sweep};
use crate::{
    cluster::{Fault, Kind, kinds},
    domain::{
        bundles::{BundleKey, BundleKind, is_from_a_bundle, kinds::MANAGED_SELECTOR, name_of},
        network::without_repeats,
    },
    error::Result,
    reconcile::{context::unanswered, keeper::Keeper},
    store,
};

/// Returns the first fault, once all have been tried or the cluster has stopped answering.
pub async fn remove_all(
    keeper: &mut Keeper<NamespaceOwner<'_>>,
    keys: &[BundleKey],
) -> Result<(), Fault> {
    let mut outcome = Ok(());
    for key in keys {
        match remove(keeper, key).await {
            Err(fault) if fault.code.is_none() => return Err(fault),
            removed => outcome = outcome.and(removed),
        }
    }
    outcome
}

async fn remove(keeper: &mut Keeper<NamespaceOwner<'_>>, key: &BundleKey) -> Result<(), Fault> {
    let id = keeper.owner.id_of(key);
    let mut trimmed = Ok(());
    if key.kind == BundleKind::NetworkPolicy
        && let Some((_, ended)) = keeper.find_own(&id).await?
    {
        trimmed = trim_repeats(&keeper.owner, &ended).await;
    }
    keeper.remove(&id).await.and(trimmed)
}

/// The guardrail let the tenant's own policies repeat the connection, so that ends with it.
async fn trim_repeats(owner: &NamespaceOwner<'_>, ended: &Value) -> Result<(), Fault> {
    let client = &owner.context.client;
    let mut outcome = Ok(());
    for policy in client.list(kinds::NETWORK_POLICY, &owner.record.name).await? {
        if !is_from_a_bundle(&policy)
            && let Some(spec) = without_repeats(&policy, ended)
        {
            outcome = outcome.and(client.replace_spec(&policy, &spec).await.map(drop));
        }
    }
    outcome
}

/// Removes the bindings and connections that some bundle wrote, and the current one lacks.
pub async fn sweep(keeper: &mut Keeper<NamespaceOwner<'_>>, sweep: &Sweep) -> Result<(), Fault> {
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
        if !kind.grants_access() && kind != BundleKind::NetworkPolicy {
            continue;
        }
        let within = if kind.outlives_namespace() { "" } else { home };
        let client = &owner.context.client;
        for live in client.list_labelled(Kind::in_bundle(kind), within, MANAGED_SELECTOR).await? {
            let key = BundleKey { kind, name: name_of(&live).into() };
            if key.grants_access() && is_from_a_bundle(&live) && kind.home(&live) == Some(home) {
                keys.push(key);
            }
        }
    }
    Ok(keys)
}

async fn ever_held(owner: &NamespaceOwner<'_>, key: &BundleKey) -> Result<bool> {
    let db = &mut *owner.context.db().await?;
    Ok(store::revisions::ever_held(db, owner.record, &key.to_string()).await?)
}
