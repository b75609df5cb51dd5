//! Stores what a fully approved request changes, in the approval's own transaction.

use chrono::Utc;

use super::{
    close,
    evaluation::{Change, Evaluation, NamespaceChange, TenantChange},
    filters,
};
use crate::{
    app::operators,
    domain::{
        bundles::{Occasion, Revision},
        requests::{Kind, State, Withdrawal},
        values::names::UserName,
    },
    error::{Error, Result},
    store::{self, Db, audit, requests::Request},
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
            enact_for_namespace(db, request, *change, withdrawals, actor).await?;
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

async fn enact_for_namespace(
    db: &mut Db,
    request: &mut Request,
    change: NamespaceChange,
    withdrawals: &[Withdrawal],
    actor: &UserName,
) -> Result<()> {
    let NamespaceChange { cluster, current, mut spec, bundle, .. } = change;
    let approvers = request.review.approvers();
    spec.credit_new_grants(request.id, &approvers);
    let occasion = Occasion {
        cause: request.terms.summary.clone(),
        request: Some(request.id),
        approvers,
        actor,
        at: Utc::now(),
    };
    let previous = current.as_ref().map(|current| &current.revision);
    let revision = Revision::following(previous, spec, bundle, occasion);
    request.revision = Some(revision.number);

    let Some(current) = current else {
        let uid = request.survey.as_ref().map(|survey| survey.uid.as_str());
        let Some(id) = store::namespaces::create(db, &cluster.name, &revision, uid).await? else {
            let why = format!("The name {} is taken on {}.", revision.spec.name, cluster.name);
            return Err(Error::taken("namespace", why));
        };
        request.namespace_id = Some(id);
        return Ok(());
    };
    request.namespace_id = Some(current.record.id);
    store::namespaces::revise(db, &current.record, &revision).await?;
    for withdrawal in withdrawals {
        let mut filter = filters::about(&current.record);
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
    Ok(())
}
