//! Looks up what a request's approver should know of the namespace and the people that it names.

use chrono::Utc;

use super::evaluation::{Inputs, Managed};
use crate::{
    access::Scope,
    app::Paging,
    domain::{
        bundles::Origin,
        people::subject::{Subject, SubjectKind},
        quota::{budget, resources::Resources},
        requests::{Findings, Needs, Place, RecipientAccount},
        tenancy::profile::ProfileSpec,
        values::names::{NamespaceName, UserName},
    },
    error::{Error, Result},
    store::{
        self, Db,
        access_review::{self, AccessFilter},
        references::Way,
    },
};

/// `profile` is the one that the namespace would get.
pub async fn find(
    db: &mut Db,
    inputs: Inputs<'_>,
    (place, needs): (Place<'_>, &Needs<'_>),
    current: Option<&Managed>,
    profile: &ProfileSpec,
) -> Result<Findings> {
    let mut findings = Findings {
        used: used(inputs, current),
        recipient: account_of(db, inputs.target.rules().recipient).await?,
        disabled: disabled(db, profile, current).await?,
        ..Findings::default()
    };
    // The kinds that look at these are those by which a namespace leaves its tenant.
    if needs.foreign_bindings {
        findings.foreign_bindings = foreign_bindings(db, place).await?;
    }
    if needs.foreign_bindings || current.is_none() {
        let mut references = store::references::to(db, place.cluster, place.namespace).await?;
        references.extend(inputs.assumed.references_to(place.namespace));
        let is_transfer = needs.new_tenant.is_some();
        findings.referrers =
            referrers(references, place.namespace, current.is_none(), is_transfer)?;
    }
    Ok(findings)
}

/// Refuses a name whose next holder would have a say in other tenants' namespaces.
fn referrers(
    references: Vec<(Way, String)>,
    name: &NamespaceName,
    is_new: bool,
    is_transfer: bool,
) -> Result<Vec<String>> {
    let reserved =
        |why: String| Error::invalid("namespace", format!("The name {name} is reserved: {why}."));
    let mut referrers = Vec::new();
    for (way, referrer) in references {
        match way {
            Way::Namespace => {
                referrers.push(format!("the connections and grants of {referrer} that name it"))
            }
            Way::Grant if is_transfer => {
                return Err(Error::conflict(format!(
                    "The profile {referrer} gives a role to an account in {name}, which the new \
                     tenant would get. Take that grant out of the profile, and roll it out first."
                )));
            }
            Way::Copy | Way::Grant | Way::Egress if !is_new => {}
            Way::Egress => {
                referrers.push(format!("the traffic that the profile {referrer} lets out to it"))
            }
            Way::Copy => return Err(reserved(format!("the profile {referrer} copies from it"))),
            Way::Grant => {
                return Err(reserved(format!(
                    "the profile {referrer} gives a role to an account in it"
                )));
            }
        }
    }
    Ok(referrers)
}

async fn disabled(
    db: &mut Db,
    profile: &ProfileSpec,
    current: Option<&Managed>,
) -> Result<Vec<UserName>> {
    let pinned = current.iter().flat_map(|it| &it.revision.spec.profile.spec.grants);
    let subjects = profile.grants.iter().chain(pinned).map(|grant| &grant.subject);
    let users = subjects.filter(|subject| subject.kind == SubjectKind::User);
    let names: Vec<_> = users.map(|user| user.name.clone()).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let accounts = store::users::named(db, &names).await?;
    Ok(accounts.into_iter().filter(|user| user.disabled).map(|user| user.name).collect())
}

/// What the namespace's quotas report goes over the survey, which is as old as the request.
fn used(inputs: Inputs<'_>, current: Option<&Managed>) -> Resources {
    let mut used = inputs.survey.map(|survey| survey.used.clone()).unwrap_or_default();
    if let Some(current) = current {
        used.extend(budget::combined(&current.record.quotas).used);
    }
    used
}

async fn account_of(db: &mut Db, recipient: Option<&Subject>) -> Result<RecipientAccount> {
    let Some(subject) = recipient.filter(|subject| subject.kind == SubjectKind::User) else {
        return Ok(RecipientAccount::InOrder);
    };
    Ok(match store::users::get(db, &subject.name).await? {
        None => RecipientAccount::Unknown,
        Some(user) if user.disabled => RecipientAccount::Disabled,
        Some(_) => RecipientAccount::InOrder,
    })
}

async fn foreign_bindings(db: &mut Db, place: Place<'_>) -> Result<Vec<String>> {
    let filter = AccessFilter {
        cluster: Some(place.cluster.clone()),
        namespace: Some(place.namespace.clone()),
        ..AccessFilter::default()
    };
    let review =
        access_review::list(db, Scope::SYSTEM, &filter, Utc::now(), &Paging::all()).await?;
    let mut bindings = Vec::new();
    for holding in review.items {
        if holding.origin == Origin::Foreign
            && holding.namespace.is_some()
            && let Some(name) = holding.binding
        {
            bindings.push(format!("{name} ({} for {})", holding.role, holding.subject));
        }
    }
    Ok(bindings)
}
