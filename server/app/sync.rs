//! Records how the reconciler fared with a namespace or an operator, in its record and in its
//! requests together.

use std::{collections::BTreeMap, time::Duration};

use super::{App, namespaces, requests};
use crate::{
    domain::{
        notices::notice::{Notice, Topic},
        operators::catalogue::Answer,
        people::subject::Hat,
        requests::{Act, State},
        tenancy::privileges::CopySource,
        values::names::{ClusterName, SYSTEM, TenantName, UserName},
    },
    error::Result,
    store::{
        self, Db, audit,
        installations::Installation,
        namespaces::{Namespace, Phase},
        requests::Request,
        sync::Setback,
    },
};

pub async fn applied(
    app: &App,
    namespace: &Namespace,
    uids: &BTreeMap<String, String>,
) -> Result<()> {
    applied_but(app, namespace, uids, &BTreeMap::new()).await
}

/// `gaps` has the revisions of which something is still missing, each with the reason.
pub(crate) async fn applied_but(
    app: &App,
    namespace: &Namespace,
    uids: &BTreeMap<String, String>,
    gaps: &BTreeMap<i32, String>,
) -> Result<()> {
    let mut tx = app.begin().await?;
    store::sync::succeeded(&mut tx, namespace, uids).await?;
    let outcome = (Some(State::Applied), None);
    let moved =
        store::requests::settle_but(&mut tx, namespace.id, namespace.revision, outcome, gaps)
            .await?;
    log(&mut tx, moved).await?;
    Ok(tx.commit().await?)
}

/// Tells the admins, once, that the copies of a source are no longer renewed.
pub(crate) async fn source_lost(
    app: &App,
    cluster: &ClusterName,
    source: &CopySource,
    why: &str,
) -> Result<()> {
    let mut tx = app.begin().await?;
    if store::provided::lose(&mut tx, cluster, source, why).await? {
        let notice = Notice {
            topic: Topic::CopySourceLost,
            tenant: TenantName::platform(),
            title: format!("The {source} on {cluster} can no longer be copied"),
            text: format!("{why} Its copies stay as they are, and new namespaces get none."),
            path: format!("/clusters/{cluster}"),
            data: serde_json::json!({"cluster": cluster, "source": source}),
            audience: vec![Hat::admin()],
            except: Vec::new(),
        };
        store::notices::queue(&mut tx, &notice).await?;
        audit::record(SYSTEM, "cluster.source_lost", cluster).after(source).write(&mut tx).await?;
    }
    Ok(tx.commit().await?)
}

/// A refusal fails the requests, though they are still retried. A cluster that is merely down
/// leaves them approved.
pub async fn set_back(app: &App, namespace: &Namespace, setback: Setback<'_>) -> Result<()> {
    let state = setback.refused.then_some(State::Failed);
    let problem = setback.error;
    let mut tx = app.begin().await?;
    store::sync::failed(&mut tx, namespace, setback).await?;
    settle(&mut tx, namespace, namespace.revision, state, Some(problem)).await?;
    Ok(tx.commit().await?)
}

/// Tells the admins and the owners, once, that someone keeps access because the cluster cannot
/// reach the webhook.
pub async fn revocation_blocked(app: &App, namespace: &Namespace, why: &str) -> Result<()> {
    let mut tx = app.begin().await?;
    if !store::sync::set_blocked(&mut tx, namespace, true).await? {
        return Ok(());
    }
    let title = format!(
        "Access to {} cannot be revoked: the cluster does not reach Leasehold's webhook",
        namespace.label()
    );
    tracing::error!(namespace = namespace.label(), why, "the webhook blocks a revocation");
    let admins = vec![Hat::admin()];
    namespaces::tell(&mut tx, namespace, Topic::RevocationBlocked, title, why, admins).await?;
    audit::record(SYSTEM, "revocation.blocked", namespace.label())
        .tenant(&namespace.tenant)
        .write(&mut tx)
        .await?;
    Ok(tx.commit().await?)
}

/// The namespace has been deleted or let go.
pub async fn gone(app: &App, namespace: &Namespace) -> Result<()> {
    let mut tx = app.begin().await?;
    let action =
        if namespace.phase == Phase::Deleting { "namespace.deleted" } else { "namespace.let_go" };
    namespaces::end_references(&mut tx, namespace, "is gone").await?;
    close(&mut tx, namespace, action, State::Applied, None).await?;
    if namespace.phase == Phase::Deleting && namespace.life.ephemeral.is_none() {
        let title = format!("{} has been deleted", namespace.label());
        namespaces::tell(
            &mut tx,
            namespace,
            Topic::NamespaceDeleted,
            title,
            "Its budget is free again.",
            Vec::new(),
        )
        .await?;
    }
    Ok(tx.commit().await?)
}

/// The namespace never became Leasehold's, or was deleted while only observed. Its name and its
/// budget are given back.
pub async fn abandoned(app: &App, namespace: &Namespace, reason: &str) -> Result<()> {
    let mut tx = app.begin().await?;
    // Otherwise the name is another's, to whom others may rightly have given something.
    if namespace.was_applied() {
        namespaces::end_references(&mut tx, namespace, "is gone").await?;
    }
    close(&mut tx, namespace, "namespace.abandoned", State::Failed, Some(reason)).await?;
    Ok(tx.commit().await?)
}

pub(super) async fn close(
    db: &mut Db,
    namespace: &Namespace,
    action: &str,
    state: State,
    problem: Option<&str>,
) -> Result<()> {
    store::locks::tenants(db, &[&namespace.tenant]).await?;
    store::namespaces::set_phase(db, namespace, Phase::Gone).await?;
    settle(db, namespace, i32::MAX, Some(state), problem).await?;
    requests::void_for(db, namespace, "Its namespace is no longer managed.").await?;
    audit::record(SYSTEM, action, namespace.label()).tenant(&namespace.tenant).write(db).await
}

async fn settle(
    db: &mut Db,
    namespace: &Namespace,
    revision: i32,
    state: Option<State>,
    problem: Option<&str>,
) -> Result<()> {
    let moved = store::requests::settle(db, namespace.id, revision, state, problem).await?;
    log(db, moved).await
}

async fn log(db: &mut Db, moved: Vec<Request>) -> Result<()> {
    for request in moved {
        let act = if request.state == State::Applied { Act::Applied } else { Act::Failed };
        requests::log(db, &request, &UserName::system(), act, request.problem.as_deref()).await?;
    }
    Ok(())
}

pub async fn installed(app: &App, record: &Installation, answers: &[Answer]) -> Result<()> {
    let mut tx = app.begin().await?;
    store::installations::succeeded(&mut tx, record, answers).await?;
    let moved =
        store::requests::settle_installs(&mut tx, record, Some(State::Applied), None).await?;
    log(&mut tx, moved).await?;
    Ok(tx.commit().await?)
}

pub async fn not_installed(
    app: &App,
    record: &Installation,
    error: &str,
    refused: bool,
    retry_in: Duration,
) -> Result<()> {
    let mut tx = app.begin().await?;
    store::installations::failed(&mut tx, record, error, retry_in).await?;
    let moved = store::requests::settle_installs(
        &mut tx,
        record,
        refused.then_some(State::Failed),
        Some(error),
    )
    .await?;
    log(&mut tx, moved).await?;
    Ok(tx.commit().await?)
}
