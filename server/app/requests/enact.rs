//! Stores what a fully approved request changes, in the approval's own transaction.

use chrono::Utc;

use super::{RequestFilter, propose::Worked, upkeep};
use crate::{
    access::Scope,
    app::operators,
    domain::{
        bundles::{Occasion, Origin, Revision},
        requests::{Effect, Kind, State},
        values::names::UserName,
    },
    error::{Error, Result},
    store::{self, Db, audit, requests::Request},
};

pub async fn enact(
    db: &mut Db,
    request: &mut Request,
    worked: Worked,
    actor: &UserName,
) -> Result<()> {
    let (mut spec, bundle) = match worked.proposal.effect {
        Effect::Namespace { spec, bundle } => (*spec, bundle),
        Effect::Installation { operator, wanted } => {
            let cluster = worked.cluster.ok_or(Error::NotFound("cluster"))?;
            let revision =
                operators::enact(db, &cluster.name, &operator, wanted.as_deref(), actor).await?;
            (request.state, request.revision) = (State::Approved, Some(revision));
            return Ok(());
        }
        Effect::Tenant(tenant) => {
            let before = store::tenants::get(db, Scope::SYSTEM, &tenant.name).await?;
            store::tenants::save(db, &tenant).await?;
            request.state = State::Applied;
            let action = if before.is_some() { "tenant.changed" } else { "tenant.created" };
            return audit::record(actor, action, &tenant.name)
                .tenant(&tenant.name)
                .before(&before)
                .after(&tenant)
                .write(db)
                .await;
        }
    };
    let approvers = request.review.approvers();
    for grant in spec
        .grants
        .iter_mut()
        .filter(|grant| grant.origin == Origin::Request && grant.request.is_none())
    {
        (grant.request, grant.approvers) = (Some(request.id), approvers.clone());
    }
    for granted in spec.operators.values_mut().filter(|granted| granted.request.is_none()) {
        (granted.request, granted.approvers) = (Some(request.id), approvers.clone());
    }
    let occasion = Occasion {
        cause: request.terms.summary.clone(),
        request: Some(request.id),
        approvers,
        actor,
        at: Utc::now(),
    };
    let revision = Revision::following(
        worked.current.as_ref().map(|(_, current)| current),
        spec,
        bundle,
        occasion,
    );
    (request.state, request.revision) = (State::Approved, Some(revision.number));

    let Some((record, _)) = &worked.current else {
        let cluster = worked.cluster.ok_or(Error::NotFound("cluster"))?;
        let uid = request.survey.as_ref().map(|survey| survey.uid.as_str());
        let id = store::namespaces::create(db, &cluster.name, &revision, uid).await?;
        let taken = || {
            Error::taken(
                "namespace",
                format!("The name {} is taken on {}.", revision.spec.name, cluster.name),
            )
        };
        request.namespace_id = Some(id.ok_or_else(taken)?);
        return Ok(());
    };
    request.namespace_id = Some(record.id);
    store::namespaces::revise(db, record, &revision).await?;
    match request.draft.kind() {
        Kind::Transfer => {
            upkeep::void_for(db, record, Some(request.id), "Its namespace moved to another tenant.")
                .await
        }
        Kind::Extend => {
            let automatic =
                RequestFilter { author: Some(UserName::system()), ..upkeep::about(record) };
            upkeep::void(db, automatic, None, "The namespace was extended.").await
        }
        _ => Ok(()),
    }
}
