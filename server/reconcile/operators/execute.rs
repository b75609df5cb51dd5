//! Carries out the plan for one operator.

use std::time::Duration;

use serde_json::{Value, json};

use super::{owner::OperatorOwner, plan::Plan};
use crate::{
    cluster::{Fault, kinds},
    domain::{
        bundles::watch_list_patch,
        operators::{
            catalogue::{INSTALLER, ObjectId},
            sidecar,
        },
        values::labels,
    },
    reconcile::keeper::{Due, Keeper, Owner},
};

/// A CRD is served, and a binding holds, a moment after it is written.
const TRIES: u32 = 15;
const PAUSE: Duration = Duration::from_millis(200);
/// How long a revocation waits for the pods that still watch its namespace to be replaced.
const ROLL_OUT: Duration = Duration::from_secs(30);

type OperatorKeeper<'a> = Keeper<OperatorOwner<'a>>;

pub async fn run(keeper: &mut OperatorKeeper<'_>, plan: &Plan) -> Result<(), Fault> {
    for relist in &plan.relist {
        let id = ObjectId::of(&relist.after);
        let patch = |live: &Value| watch_list_patch(live, &relist.before, &relist.after);
        keeper.amend(&id, patch).await.map_err(|fault| about(&id, fault))?;
    }
    for due in &plan.keep {
        keep(keeper, due).await?;
    }
    label_namespaces(&keeper.owner).await?;
    // Without it they only learn of the new list later.
    let _nudged = nudge_proxies(&keeper.owner).await;
    for id in &plan.prune {
        prune(keeper, id).await?;
    }
    if plan.unwatches {
        // The revocation goes ahead even if the old pods stay.
        let _elapsed = tokio::time::timeout(ROLL_OUT, await_roll_outs(keeper, &plan.keep)).await;
    }
    Ok(())
}

async fn keep(keeper: &mut OperatorKeeper<'_>, due: &Due) -> Result<(), Fault> {
    let id = ObjectId::of(&due.object);
    let mut tries_left = TRIES;
    while let Err(fault) = keeper.keep(due).await {
        let lacks_groundwork = fault.is(403) || fault.is(404);
        // What it rests on, such as its CRD or the installer's binding, is among the differences.
        if lacks_groundwork && !keeper.repairs && !due.changed && !keeper.drift.is_empty() {
            return Ok(());
        }
        tries_left -= 1;
        // A workload's status changes its version at any time.
        let may_pass = lacks_groundwork || fault.is(409);
        if !may_pass || tries_left == 0 {
            return Err(about(&id, fault));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

/// An object that another installed operator also has is handed to that one, and not deleted.
async fn prune(keeper: &mut OperatorKeeper<'_>, id: &ObjectId) -> Result<(), Fault> {
    let outcome = match keeper.owner.other_user_of(id).cloned() {
        Some(heir) => {
            let relabel = json!({"metadata": {"labels": {labels::OPERATOR: heir}}});
            keeper.amend(id, |_| Some(relabel)).await
        }
        None => keeper.remove(id).await,
    };
    match outcome {
        // The installer's binding goes after all that it wrote, so a pass that was cut off got past
        // this object.
        Err(fault) if fault.is(403) && id.is_the_installers() && !can_read(keeper, id).await => {
            Ok(())
        }
        outcome => outcome.map_err(|fault| about(id, fault)),
    }
}

async fn can_read(keeper: &OperatorKeeper<'_>, id: &ObjectId) -> bool {
    !read(keeper, id).await.is_err_and(|fault| fault.is(403))
}

async fn read(keeper: &OperatorKeeper<'_>, id: &ObjectId) -> Result<Option<Value>, Fault> {
    match keeper.owner.collection(id).await? {
        Some(collection) => collection.get(&id.name).await,
        None => Ok(None),
    }
}

/// Webhooks and NetworkPolicies select namespaces by a label that old clusters do not set.
async fn label_namespaces(owner: &OperatorOwner<'_>) -> Result<(), Fault> {
    let client = &owner.context.client;
    let record = &owner.tracked.record;
    let mut names = record.to_watch.clone();
    names.retain(|name| !record.watched.contains(name));
    if let Some(wanted) = &record.wanted {
        names.extend(wanted.about.offer.namespaces.iter().map(ToString::to_string));
    }
    for name in names {
        if let Some(live) = client.get(kinds::NAMESPACE, "", &name).await?
            && live["metadata"]["labels"][labels::NAME] != name
        {
            client.merge(&live, json!({"metadata": {"labels": {labels::NAME: name}}})).await?;
        }
    }
    Ok(())
}

/// A kubelet renews a mounted ConfigMap within a minute or two, and at once when the pod changes.
async fn nudge_proxies(owner: &OperatorOwner<'_>) -> Result<(), Fault> {
    let record = &owner.tracked.record;
    let Some(wanted) = record.wanted.as_ref().filter(|wanted| wanted.about.has_proxy()) else {
        return Ok(());
    };
    if record.watched == record.to_watch {
        return Ok(());
    }
    let installer = owner.context.client.acting_as(INSTALLER);
    let stamp = chrono::Utc::now().to_rfc3339();
    for home in &wanted.about.offer.namespaces {
        for pod in installer.list_labelled(kinds::POD, home, sidecar::LABEL).await? {
            installer.annotate(&pod, sidecar::LABEL, &stamp).await?;
        }
    }
    Ok(())
}

/// An old pod that loses its rights while it still watches would crash, and so stop serving the
/// others.
async fn await_roll_outs(keeper: &OperatorKeeper<'_>, kept: &[Due]) {
    for due in kept {
        let id = ObjectId::of(&due.object);
        if id.group() != "apps" {
            continue;
        }
        while let Ok(Some(workload)) = read(keeper, &id).await
            && runs_old_pods(&workload)
        {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

fn runs_old_pods(workload: &Value) -> bool {
    let count = |field: &str| workload["status"][field].as_i64().unwrap_or(0);
    let noticed = Some(count("observedGeneration")) >= workload["metadata"]["generation"].as_i64();
    !noticed || (count("readyReplicas") > 0 && count("updatedReplicas") < count("replicas"))
}

/// Names the object. A kind that is still not served after all the tries counts as a refusal.
fn about(id: &ObjectId, fault: Fault) -> Fault {
    let message = format!("{} {}: {fault}", id.kind, id.label());
    if fault.is(404) { Fault::refusal(message) } else { Fault { message, ..fault } }
}
