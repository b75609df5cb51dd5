//! Stores what a fully approved request changes, in the approval's own transaction.

use std::collections::BTreeMap;

use chrono::Utc;
use uuid::Uuid;

use super::{
    close,
    evaluation::{Change, Evaluation, Managed, NamespaceChange, TenantChange},
    filters,
};
use crate::{
    app::{namespaces, operators},
    domain::{
        bundles::{Bundle, Occasion, Revision, Spec},
        requests::{Kind, Revised, State, Withdrawal},
        values::names::UserName,
    },
    error::{Error, Result},
    store::{self, Db, audit, namespaces::Phase, requests::Request},
};

pub async fn enact(
    db: &mut Db,
    request: &mut Request,
    evaluation: Evaluation,
    actor: &UserName,
) -> Result<()> {
    match evaluation.change {
        Change::Namespace(change) => {
            let withdrawals = &evaluation.assessment.withdrawals;
            Box::pin(enact_for_namespaces(db, request, *change, withdrawals, actor)).await?;
            request.state = State::Approved;
        }
        Change::Installation(change) => {
            let cluster = &change.cluster.name;
            let wanted = change.wanted.as_ref();
            let revision = operators::enact(db, cluster, &change.operator, wanted, actor).await?;
            request.revision = Some(revision);
            request.state = State::Approved;
        }
        // No cluster has a part in this one.
        Change::Tenant(change) => {
            enact_for_tenant(db, *change, actor).await?;
            request.state = State::Applied;
        }
    }
    Ok(())
}

async fn enact_for_tenant(db: &mut Db, change: TenantChange, actor: &UserName) -> Result<()> {
    let TenantChange { before, after } = change;
    store::tenants::save(db, &after).await?;
    let action = if before.is_some() { "tenant.changed" } else { "tenant.created" };
    let record = audit::record(actor, action, &after.name).tenant(&after.name);
    record.before(&before).after(&after).write(db).await
}

async fn enact_for_namespaces(
    db: &mut Db,
    request: &mut Request,
    mut change: NamespaceChange,
    withdrawals: &[Withdrawal],
    actor: &UserName,
) -> Result<()> {
    let further = std::mem::take(&mut change.further);
    let mut awaited = BTreeMap::new();
    if let Some((current, Revised { spec, bundle })) = change.peer.take() {
        let revision = approved(request, Some(&current), (spec, bundle), actor);
        store::namespaces::revise(db, &current.record, &revision).await?;
        awaited.insert(current.record.id, revision.number);
    }
    for change in further {
        let (id, number) =
            Box::pin(enact_for_namespace(db, request, change, withdrawals, actor)).await?;
        awaited.insert(id, number);
    }
    let (id, number) =
        Box::pin(enact_for_namespace(db, request, change, withdrawals, actor)).await?;
    request.namespace_id = Some(id);
    request.revision = Some(number);
    if !awaited.is_empty() {
        awaited.insert(id, number);
        store::requests::await_all(db, request.id, &awaited).await?;
    }
    Ok(())
}

fn approved(
    request: &Request,
    current: Option<&Managed>,
    (mut spec, bundle): (Spec, Bundle),
    actor: &UserName,
) -> Revision {
    let approvers = request.review.approvers();
    spec.credit_new_grants(request.id, &approvers);
    let occasion = Occasion {
        cause: request.terms.summary.clone(),
        request: Some(request.id),
        approvers,
        actor,
        at: Utc::now(),
    };
    Revision::following(current.map(|current| &current.revision), spec, bundle, occasion)
}

/// Returns the id of its record, and the number of its new revision.
async fn enact_for_namespace(
    db: &mut Db,
    request: &Request,
    change: NamespaceChange,
    withdrawals: &[Withdrawal],
    actor: &UserName,
) -> Result<(Uuid, i32)> {
    let NamespaceChange { cluster, current, spec, bundle, .. } = change;
    let revision = approved(request, current.as_ref(), (spec, bundle), actor);
    let Some(Managed { record, .. }) = current else {
        let uid = request.survey.as_ref().map(|survey| survey.uid.as_str());
        let Some(id) = store::namespaces::create(db, &cluster.name, &revision, uid).await? else {
            let why = format!("The name {} is taken on {}.", revision.spec.name, cluster.name);
            return Err(Error::taken("namespace", why));
        };
        return Ok((id, revision.number));
    };
    store::namespaces::revise(db, &record, &revision).await?;
    let Spec { tenant, life, .. } = &revision.spec;
    if *tenant != record.tenant {
        namespaces::end_references(db, &record, "has moved to another tenant").await?;
    }
    // So that its release is applied only once its name and its budget are free.
    if life.ephemeral.is_some() && life.deletes_at.is_some() {
        store::namespaces::set_phase(db, &record, Phase::Deleting).await?;
        audit::record(actor, "namespace.deleting", record.label()).tenant(tenant).write(db).await?;
    }
    for withdrawal in withdrawals {
        let mut filter = filters::about(&record);
        match withdrawal {
            Withdrawal::FormerTenants => {}
            Withdrawal::AutomaticRelease => {
                filter.kind = Some(Kind::Release);
                filter.author = Some(UserName::system());
            }
        }
        let mut others = store::requests::pending::matching(db, &filter).await?;
        others.retain(|other| *other != request.id);
        close::void_those(db, &others, withdrawal.reason()).await?;
    }
    Ok((record.id, revision.number))
}
