//! Notes which of an operator's workloads lack ready pods.

use serde_json::Value;

use crate::{
    cluster::Fault,
    domain::{
        operators::catalogue::{INSTALLER, ObjectId},
        quota::usage,
    },
    error::Result,
    reconcile::context::Context,
    store::{self, installations::Installation},
};

/// Where the cluster does not answer, the last word stands, and the installation goes stale.
pub async fn note(context: &Context, record: &Installation, ids: &[ObjectId]) -> Result<()> {
    if let Ok(unready) = unready(context, ids).await {
        store::installations::set_unready(&mut *context.db().await?, record, &unready).await?;
    }
    Ok(())
}

async fn unready(context: &Context, ids: &[ObjectId]) -> Result<Vec<String>, Fault> {
    let installer = context.client.acting_as(INSTALLER);
    let mut unready = Vec::new();
    for id in ids.iter().filter(|id| id.group() == "apps") {
        let Some(all) = installer.collection(&id.api_version, &id.kind, &id.namespace).await?
        else {
            continue;
        };
        let workload = all.get(&id.name).await?.unwrap_or_default();
        let (ready, wanted) = (ready_pods(&workload), usage::wanted(&workload));
        if ready < wanted {
            unready.push(format!("{} {}: {ready} of {wanted} pods are ready", id.kind, id.label()));
        }
    }
    Ok(unready)
}

/// Pods of an earlier template do not count, since they watch an earlier list.
fn ready_pods(workload: &Value) -> u64 {
    let count = |field: &str| workload["status"][field].as_u64().unwrap_or(0);
    let is_noticed =
        Some(count("observedGeneration")) >= workload["metadata"]["generation"].as_u64();
    let [ready, updated, all] = match workload["kind"].as_str() {
        _ if !is_noticed => return 0,
        Some("DaemonSet") => ["numberReady", "updatedNumberScheduled", "currentNumberScheduled"],
        Some("ReplicaSet") => ["readyReplicas", "replicas", "replicas"],
        _ => ["readyReplicas", "updatedReplicas", "replicas"],
    }
    .map(count);
    ready.saturating_sub(all.saturating_sub(updated))
}
