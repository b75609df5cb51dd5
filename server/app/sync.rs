//! Records how the reconciler fared with a namespace or an operator, in its record and in its
//! requests together.

use std::{collections::BTreeMap, time::Duration};

use super::{App, namespaces, requests};
use crate::{
    domain::{
        notices::notice::Topic,
        operators::catalogue::Answer,
        requests::{Act, State},
        values::names::{SYSTEM, UserName},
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
    let mut tx = app.begin().await?;
    store::sync::succeeded(&mut tx, namespace, uids).await?;
    settle(&mut tx, namespace, namespace.revision, Some(State::Applied), None).await?;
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
    let admins = vec![crate::domain::people::subject::Hat::admin()];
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
    close(&mut tx, namespace, action, State::Applied, None).await?;
    if namespace.phase == Phase::Deleting {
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
    log(db, moved, problem).await
}

async fn log(db: &mut Db, moved: Vec<Request>, problem: Option<&str>) -> Result<()> {
    for request in moved {
        let act = if request.state == State::Applied { Act::Applied } else { Act::Failed };
        requests::log(db, &request, &UserName::system(), act, problem).await?;
    }
    Ok(())
}

pub async fn installed(app: &App, record: &Installation, answers: &[Answer]) -> Result<()> {
    let mut tx = app.begin().await?;
    store::installations::succeeded(&mut tx, record, answers).await?;
    let moved =
        store::requests::settle_installs(&mut tx, record, Some(State::Applied), None).await?;
    log(&mut tx, moved, None).await?;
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
    log(&mut tx, moved, Some(error)).await?;
    Ok(tx.commit().await?)
}
