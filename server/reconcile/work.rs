//! Takes the namespaces that are behind from Postgres, several at a time, and records how each
//! went.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::Notify,
    task::{Id, JoinError, JoinSet},
};

use super::{
    execute::{Executor, Outcome},
    guardrails,
    leader::Site,
    operators,
    plan::{self, Plan},
};
use crate::{
    app::sync,
    cluster::Fault,
    domain::{
        admission::naming,
        bundles::{Era, Revision},
    },
    error::Result,
    store::{self, namespaces::Namespace, sync::Setback},
};

const BLOCKED: &str = "Access that has ended is still in force.";
const AT_ONCE: usize = 16;
/// The timer behind NOTIFY, which also starts retries.
const POLL: Duration = Duration::from_millis(500);

pub async fn run(site: Site, era: Era, wake: Arc<Notify>) {
    let (mut tasks, mut busy) = (JoinSet::new(), HashMap::new());
    loop {
        while let Some(done) = tasks.try_join_next_with_id() {
            busy.remove(&id_of(done));
        }
        let taken: Vec<_> = busy.values().copied().collect();
        let behind: Result<_> = async {
            Ok(store::sync::work(
                &mut *site.app.db().await?,
                &site.cluster,
                &taken,
                AT_ONCE - taken.len(),
            )
            .await?)
        }
        .await;
        match behind {
            Ok(behind) => busy.extend(behind.into_iter().map(|namespace| {
                let id = namespace.id;
                (tasks.spawn(logged(site.clone(), era.clone(), namespace)).id(), id)
            })),
            Err(error) => {
                tracing::warn!(cluster = %site.cluster, error = error.for_log(), "cannot read the work")
            }
        }
        tokio::select! {
            Some(done) = tasks.join_next_with_id() => drop(busy.remove(&id_of(done))),
            () = wake.notified(), if busy.len() < AT_ONCE => {}
            () = tokio::time::sleep(POLL) => {}
        }
    }
}

fn id_of(done: Result<(Id, ()), JoinError>) -> Id {
    done.map_or_else(|panic| panic.id(), |(id, ())| id)
}

async fn logged(site: Site, era: Era, namespace: Namespace) {
    if let Err(error) = reconcile(&site, &era, &namespace).await {
        tracing::warn!(namespace = namespace.label(), error = error.for_log(), "cannot reconcile");
        // The back-off could not be stored, so it is served here.
        tokio::time::sleep(POLL * 2).await;
    }
}

async fn reconcile(site: &Site, era: &Era, namespace: &Namespace) -> Result<()> {
    let revisions = store::revisions::unsettled(&mut *site.app.db().await?, namespace).await?;
    let mut plan = plan::plan(era, namespace, &revisions)
        .ok_or_else(|| anyhow::anyhow!("it has no revision"))?;
    let current = revisions.last().expect("the plan was made from it");
    let covered = guardrails::cover(site, current.bundle.namespace()).await?;
    if covered.is_err() {
        plan.hold_access();
    }
    let mut executor = Executor::new(site, era, namespace);
    let granted = |revisions: &[Revision]| -> BTreeSet<_> {
        revisions.iter().flat_map(|it| it.spec.operators.keys().cloned()).collect()
    };
    let serving = if matches!(plan, Plan::Delete) {
        BTreeSet::new()
    } else {
        granted(&revisions[revisions.len() - 1..])
    };
    let (leaving, serving) =
        (Vec::from_iter(&granted(&revisions) - &serving), Vec::from_iter(serving));
    // An operator stops watching before it is unbound. If it cannot be made to, the revocation
    // still goes ahead.
    let _ = operators::follow(site, &leaving).await?;
    let mut outcome = match executor.run(&plan).await {
        Ok(Outcome::Applied) => covered.map(|()| Outcome::Applied),
        other => other,
    };
    if matches!(outcome, Ok(Outcome::Applied)) && leaving.len() + serving.len() > 0 {
        store::installations::set_bound(&mut *site.app.db().await?, namespace.id, &serving).await?;
        let (before, followed) =
            (granted(&revisions[..1]), operators::follow(site, &serving).await?);
        // A grant is applied once the operator watches. Its later troubles hold up nothing else
        // here.
        if serving.iter().any(|operator| !before.contains(operator)) {
            outcome = followed.and(outcome);
        }
    }
    if matches!(outcome, Ok(Outcome::Abandoned(_))) {
        store::installations::set_bound(&mut *site.app.db().await?, namespace.id, &[]).await?;
        let _ = operators::follow(site, &serving).await?;
    }
    if !executor.repairs.is_empty() {
        store::drift::record(&mut *site.app.db().await?, namespace, &executor.repairs).await?;
    }
    let uids = &executor.uids;
    match outcome {
        Ok(Outcome::Applied) => sync::applied(&site.app, namespace, uids).await,
        Ok(Outcome::Gone) => sync::gone(&site.app, namespace).await,
        Ok(Outcome::Abandoned(reason)) => sync::abandoned(&site.app, namespace, &reason).await,
        Err(mut fault) => {
            if plan.revokes() && naming::blames_webhook(&current.spec.guarding.site, &fault.message)
            {
                fault = Fault::passing(format!("{BLOCKED} {fault}"));
                if !namespace.error.as_ref().is_some_and(|error| error.starts_with(BLOCKED)) {
                    sync::revocation_blocked(&site.app, namespace, &fault.message).await?;
                }
            }
            let refused = fault.is_refusal() && site.client.is_ready().await;
            let setback = Setback {
                uids,
                error: &fault.message,
                refused,
                retry_in: plan::back_off(namespace.attempts),
            };
            sync::set_back(&site.app, namespace, setback).await
        }
    }
}
