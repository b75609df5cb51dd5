//! One pass over a namespace: read its revisions, plan, execute, and record the outcome.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    time::Duration,
};

use super::{
    execute::{Executor, Outcome},
    plan::{self, Plan},
};
use crate::{
    app::sync,
    cluster::Fault,
    domain::{
        admission::naming,
        bundles::{Backlog, Revision},
        values::names::OperatorName,
    },
    error::Result,
    reconcile::{
        context::Context, guardrails, history::History, metrics::PassResult, operators, provided,
        retry,
    },
    store::{self, namespaces::Namespace, news::Topic, sync::Setback},
};

/// How many unapplied revisions are in memory at a time.
const REVISIONS_AT_ONCE: i32 = 50;
/// How long a pass usually prepares. A revocation waits no longer for that.
const PREPARING_TAKES: Duration = Duration::from_millis(100);
/// The longest that a revocation waits for operators to stop watching the namespace.
const UNWATCH: Duration = Duration::from_secs(40);

pub async fn run(context: &Context, history: &History, record: &Namespace) -> PassResult {
    let (current, mut backlog) = read_revisions(context, record).await?;
    let mut plan = plan::plan(history, record, &current, &backlog);
    let mut executor = Executor::new(context, history, record);
    let mut guarded = Ok(());
    if !history.cluster_paused {
        guarded = tokio::select! {
            prepared = prepare(context, &current, &plan) => prepared?,
            never = Box::pin(revoke_meanwhile(&mut executor, &plan, &backlog)) => match never {},
        };
    }
    if guarded.is_err() {
        plan.hold_access();
    }

    let mut outcome = Box::pin(executor.run(&plan)).await;
    let mut gaps = BTreeMap::new();
    let is_let_go = matches!(outcome, Ok(Outcome::Gone)) && current.spec.life.let_go;
    // They come last, so that none of them holds up a revocation, a limit or a binding.
    if is_let_go || (matches!(outcome, Ok(Outcome::Applied)) && guarded.is_ok()) {
        match Box::pin(provided::supply(&mut executor.keeper, &current, &backlog)).await? {
            Ok(by_revision) => gaps = by_revision,
            Err(fault) => outcome = Err(fault),
        }
    }
    match &outcome {
        Ok(Outcome::Applied) => {
            if guarded.is_ok() {
                guarded = watch(context, record, &plan, &backlog).await?;
            }
            outcome = guarded.map(|()| Outcome::Applied);
        }
        Ok(Outcome::Abandoned(_)) => {
            store::installations::set_bound(&mut *context.db().await?, record.id, &[]).await?;
            unwatch(context, &plan.serving_operators).await?;
        }
        Ok(Outcome::Gone) | Err(_) => {}
    }

    let keeper = &executor.keeper;
    if record.was_applied() && !keeper.drift.is_empty() {
        store::drift::record(&mut *context.db().await?, record, &keeper.drift).await?;
    }
    match outcome {
        Ok(Outcome::Applied) => {
            sync::applied_but(&context.app, record, &keeper.uids, &gaps).await?
        }
        Ok(Outcome::Gone) => sync::gone(&context.app, record).await?,
        Ok(Outcome::Abandoned(reason)) => sync::abandoned(&context.app, record, &reason).await?,
        Err(fault) => {
            if executor.has_revoked {
                backlog.forget(&plan.revoke);
            }
            store::sync::save_backlog(&mut *context.db().await?, record.id, &backlog).await?;
            let overdue = plan.revokes() && !executor.has_revoked;
            let error = report(context, record, &current, &fault, overdue).await?;
            if fault.code.is_none() && overdue {
                // Once the probe knows that it is down, its return ends the back-off.
                context.publish(Topic::Unanswered);
            }
            let retry = retry::after(&context.client, &fault, record.attempts).await;
            let setback = Setback {
                uids: &keeper.uids,
                error: &error,
                refused: retry.refused,
                retry_in: retry.after,
            };
            sync::set_back(&context.app, record, setback).await?;
            return Ok(Err(fault));
        }
    }
    Ok(Ok(()))
}

/// Installs the namespace's guardrails, and has the operators that leave it stop watching.
async fn prepare(context: &Context, current: &Revision, plan: &Plan) -> PassResult {
    let guarded = guardrails::pass::cover(context, current.bundle.namespace()).await?;
    unwatch(context, &plan.leaving_operators).await?;
    Ok(guarded)
}

/// Preparing can take many seconds, and only an operator's bindings have to wait for it.
async fn revoke_meanwhile(
    executor: &mut Executor<'_>,
    plan: &Plan,
    backlog: &Backlog,
) -> Infallible {
    if plan.revokes() {
        tokio::time::sleep(PREPARING_TAKES).await;
        let of_operators: BTreeSet<_> = backlog.earlier_operators.values().flatten().collect();
        let mut keys = plan.revoke.clone();
        keys.retain(|key| !of_operators.contains(&key.to_string()));
        // The pass does all this again, and then reports what fails.
        let _tried = executor.revoke_ahead(plan, &keys).await;
    }
    std::future::pending().await
}

/// The current revision, and the sum of those before it. A retry reads only the revisions that
/// came after its last try.
async fn read_revisions(context: &Context, record: &Namespace) -> Result<(Revision, Backlog)> {
    let db = &mut *context.db().await?;
    let stored = if record.attempts > 0 { store::sync::backlog(db, record).await? } else { None };
    let mut backlog = stored.unwrap_or_else(|| Backlog::starting_at(record.applied_revision));
    loop {
        let last = record.revision.min(backlog.through + REVISIONS_AT_ONCE);
        let mut revisions = store::revisions::range(db, record, backlog.through, last).await?;
        backlog.add(&revisions);
        let latest = revisions.pop().filter(|revision| revision.number == last);
        let latest = latest.ok_or_else(|| anyhow::anyhow!("it has no revision {last}"))?;
        if last == record.revision {
            return Ok((latest, backlog));
        }
    }
}

/// An operator stops watching before it is unbound. If it cannot be made to, the revocation still
/// goes ahead, and the fault is on the operator's page.
async fn unwatch(context: &Context, leaving: &BTreeSet<OperatorName>) -> Result<()> {
    let all = async {
        for operator in leaving {
            let _shown = operators::pass::follow(context, operator).await?;
        }
        Ok(())
    };
    match tokio::time::timeout(UNWATCH, all).await {
        Ok(result) => result,
        Err(_elapsed) => {
            let db = &mut *context.db().await?;
            for operator in leaving {
                store::installations::make_due(db, &context.cluster, operator).await?;
            }
            Ok(())
        }
    }
}

/// Has the operators that are bound here watch the namespace. A grant is applied only once its
/// operator watches. An operator's later troubles hold up nothing here.
async fn watch(
    context: &Context,
    record: &Namespace,
    plan: &Plan,
    backlog: &Backlog,
) -> PassResult {
    let serving = &plan.serving_operators;
    if serving.is_empty() && plan.leaving_operators.is_empty() {
        return Ok(Ok(()));
    }
    let bound: Vec<_> = serving.iter().cloned().collect();
    store::installations::set_bound(&mut *context.db().await?, record.id, &bound).await?;
    let mut outcome = Ok(());
    for operator in serving {
        if let Err(fault) = operators::pass::follow(context, operator).await?
            && !backlog.applied_operators.contains(operator)
        {
            outcome = Err(Fault { message: format!("The operator {operator}: {fault}"), ..fault });
        }
    }
    Ok(outcome)
}

/// Returns the error for the namespace's page. The admins are told, once, when Leasehold's own
/// webhook keeps an `overdue` revocation from the cluster.
async fn report(
    context: &Context,
    record: &Namespace,
    current: &Revision,
    fault: &Fault,
    overdue: bool,
) -> Result<String> {
    if !overdue {
        store::sync::set_blocked(&mut *context.db().await?, record, false).await?;
        return Ok(fault.message.clone());
    }
    if !naming::blames_webhook(&current.spec.guarding.site, &fault.message) {
        return Ok(format!("Access that has ended may still be in force. {fault}"));
    }
    let error = format!("Access that has ended is still in force. {fault}");
    sync::revocation_blocked(&context.app, record, &error).await?;
    Ok(error)
}
