//! Gathers what a request needs from the store, works out its change set, and checks it against the
//! budget.

use chrono::Utc;

use crate::{
    access::Scope,
    app::{Paging, operators, tenants},
    domain::{
        bundles::{Revision, Spec},
        clipped,
        clusters::Cluster,
        listed,
        people::subject::SubjectKind,
        quota::budget::{self, Meter},
        requests::{Ask, Draft, Effect, InstallAsk, Kind, Proposal, RolloutAsk, Situation},
        tenancy::{
            adoption::Survey,
            tenant::{NewTenant, Tenant},
        },
        values::names::{NamespaceName, OperatorName, ProfileName, UserName},
    },
    error::{Error, Result},
    store::{
        self, Db,
        access_review::{self, AccessFilter},
        namespaces::{Namespace, Phase},
    },
};

pub struct Worked {
    pub proposal: Proposal,
    pub cluster: Option<Cluster>,
    /// The namespace as it is now, unless it is new.
    pub current: Option<(Namespace, Revision)>,
    /// The tenant that pays.
    pub tenant: Option<Tenant>,
}

impl Worked {
    pub fn spec(&self) -> Option<&Spec> {
        match &self.proposal.effect {
            Effect::Namespace { spec, .. } => Some(spec),
            Effect::Tenant(_) | Effect::Installation { .. } => None,
        }
    }

    /// The budget as it would stand after approval, and whether that is allowed.
    pub async fn budget(&self, db: &mut Db, draft: &Draft) -> Result<(Vec<Meter>, Result<()>)> {
        let budgeted = self.tenant.as_ref().filter(|tenant| !tenant.budget.is_empty());
        let (Some(tenant), Some(spec)) = (budgeted, self.spec()) else {
            return Ok((Vec::new(), Ok(())));
        };
        let charged = store::charges::of_tenant(db, &tenant.name).await?;
        let record = self.current.as_ref().map(|(record, _)| record);
        let present = record.map(Namespace::charge).unwrap_or_default();
        let wanted =
            crate::domain::quota::resources::largest(&budget::charge(&spec.claim(), &[]), &present);
        let before = if record.is_some_and(|record| record.tenant == tenant.name) {
            present
        } else {
            Default::default()
        };
        let after = budget::after(&charged, &before, &wanted);
        // An adoption only records what is already there.
        let verdict = if draft.kind() == Kind::Adopt {
            Ok(())
        } else {
            budget::check(&tenant.budget, &charged, &after)
        };
        Ok((budget::meters(&tenant.budget, &after), verdict))
    }
}

/// For a draft whose author has been authorised.
pub async fn propose(
    db: &mut Db,
    draft: &Draft,
    author: Option<&UserName>,
    survey: Option<&Survey>,
) -> Result<Worked> {
    let proposal = match &draft.ask {
        Ask::Tenant(ask) => {
            let owners = if ask.owners.is_empty() {
                author.cloned().into_iter().collect()
            } else {
                ask.owners.clone()
            };
            let new = NewTenant {
                name: draft.tenant.clone(),
                owners,
                members: ask.members.clone(),
                budget: ask.budget.clone(),
            };
            Proposal::for_tenant(draft, None, tenants::founded(db, new, "tenant").await?)
        }
        Ask::Budget(ask) => {
            let before = tenants::find(db, Scope::SYSTEM, &draft.tenant).await?;
            let mut after = before.clone();
            after.budget.extend(ask.budget.clone());
            Proposal::for_tenant(draft, Some(&before), after)
        }
        Ask::Install(ask) => return for_cluster(db, draft, &ask.operator, Some(ask), survey).await,
        Ask::Uninstall(ask) => return for_cluster(db, draft, &ask.operator, None, survey).await,
        _ => return for_namespace(db, draft, survey).await,
    };
    Ok(Worked { proposal, cluster: None, current: None, tenant: None })
}

async fn named_cluster(db: &mut Db, draft: &Draft) -> Result<Cluster> {
    let name =
        draft.cluster.as_ref().ok_or_else(|| Error::invalid("cluster", "This is required."))?;
    store::clusters::get(db, name)
        .await?
        .ok_or_else(|| Error::invalid("cluster", "There is no such cluster."))
}

/// Refuses a name that no tenant may have.
async fn must_be_free(db: &mut Db, cluster: &Cluster, name: &NamespaceName) -> Result<()> {
    let operator = store::installations::living_in(db, &cluster.name, name).await?;
    let theirs = operator.map(|operator| {
        format!("The name {name} is reserved: it is the operator {operator}'s own namespace.")
    });
    cluster
        .settings
        .reserved(name)
        .or(theirs)
        .map_or(Ok(()), |why| Err(Error::invalid("namespace", why)))
}

async fn for_namespace(db: &mut Db, draft: &Draft, survey: Option<&Survey>) -> Result<Worked> {
    let name =
        draft.namespace.as_ref().ok_or_else(|| Error::invalid("namespace", "This is required."))?;
    let cluster = named_cluster(db, draft).await?;
    let current = match (
        store::namespaces::get(db, Scope::SYSTEM, &cluster.name, name).await?,
        draft.kind().revises(),
    ) {
        (None, false) => must_be_free(db, &cluster, name).await.map(|()| None)?,
        (Some(_), false) => {
            return Err(Error::taken(
                "namespace",
                format!("The name {name} is taken on {}.", cluster.name),
            ));
        }
        (Some(record), true) if record.tenant == draft.tenant => {
            if record.phase != Phase::Active || record.life.let_go {
                return Err(Error::conflict(format!("{name} has been released.")));
            }
            let revision = store::revisions::current(db, &record).await?;
            Some((record, revision))
        }
        (_, true) => return Err(Error::NotFound("namespace in this tenant")),
    };
    let tenant = match &draft.ask {
        Ask::Transfer(ask) => (store::tenants::get(db, Scope::SYSTEM, &ask.to).await?)
            .filter(|to| to.name != draft.tenant)
            .ok_or_else(|| Error::invalid("to", "Name another tenant that exists."))?,
        _ => tenants::find(db, Scope::SYSTEM, &draft.tenant).await?,
    };
    if (current.is_none() || draft.kind() == Kind::Transfer)
        && !cluster.settings.is_open_to(&tenant.name)
    {
        let why = format!(
            "{} is not open to the tenant {}. An admin can change that.",
            cluster.name, tenant.name
        );
        return Err(Error::invalid(if current.is_none() { "cluster" } else { "to" }, why));
    }
    let earlier = match (&draft.ask, &current) {
        (Ask::Rollback(ask), Some((record, _))) => {
            store::revisions::get(db, record, ask.revision).await?
        }
        _ => None,
    };
    let profile = match profile_name(draft, current.as_ref().map(|(record, _)| record)) {
        Some(name) => store::profiles::latest(db, name).await?,
        None => None,
    };
    let (offer, concerns) = match &draft.ask {
        Ask::Operator(ask) => {
            Some(operators::offer_for(db, &cluster.name, name, &ask.operator).await?)
        }
        _ => None,
    }
    .unzip();
    let situation = Situation {
        offer,
        now: Utc::now(),
        settings: &store::settings::get(db).await?,
        tenant: &tenant,
        cluster: &cluster,
        profile: profile.ok_or_else(|| Error::invalid("profile", "There is no such profile."))?,
        current: current.as_ref().map(|(_, revision)| revision),
        earlier: earlier.map(|revision| revision.spec),
        survey,
        unguarded: crate::app::guardrails::unguarded(db, &cluster).await?,
    };
    let mut proposal = Proposal::for_namespace(draft, situation)?;
    proposal.terms.warnings.extend(
        about_recipient(db, draft).await?.into_iter().chain(concerns.into_iter().flatten()),
    );
    if draft.kind() == Kind::Transfer {
        proposal.terms.warnings.extend(surviving_bindings(db, draft).await?);
    }
    Ok(Worked { proposal, cluster: Some(cluster), current, tenant: Some(tenant) })
}

fn profile_name<'a>(draft: &'a Draft, record: Option<&'a Namespace>) -> Option<&'a ProfileName> {
    match &draft.ask {
        Ask::Namespace(ask) => Some(&ask.profile),
        Ask::Adopt(ask) => Some(&ask.profile),
        Ask::Rollout(RolloutAsk { profile: Some(profile), .. }) => Some(profile),
        _ => record.map(|record| &record.profile),
    }
}

/// A cluster's user needs no account here, but the approver should know when they have none.
async fn about_recipient(db: &mut Db, draft: &Draft) -> Result<Option<String>> {
    let Some(subject) = draft.recipient().filter(|subject| subject.kind == SubjectKind::User)
    else {
        return Ok(None);
    };
    match store::users::get(db, &subject.name).await? {
        Some(user) if user.disabled => {
            Err(Error::invalid("subject", format!("The account {subject} is disabled.")))
        }
        Some(_) => Ok(None),
        None => Ok(Some(format!("Leasehold has no account named {subject}. Check the spelling."))),
    }
}

/// A transfer ends only Leasehold's own grants, so the old tenant may keep a way in.
async fn surviving_bindings(db: &mut Db, draft: &Draft) -> Result<Option<String>> {
    let filter = AccessFilter {
        cluster: draft.cluster.clone(),
        namespace: draft.namespace.clone(),
        ..Default::default()
    };
    let holdings =
        access_review::list(db, Scope::SYSTEM, &filter, Utc::now(), &Paging::all()).await?.items;
    let foreign =
        holdings.into_iter().filter(|holding| holding.namespace.is_some()).filter_map(|holding| {
            Some(format!("{} ({} for {})", holding.binding?, holding.role, holding.subject))
        });
    let named = listed(foreign);
    Ok((!named.is_empty())
        .then(|| format!("Bindings that Leasehold did not make stay: {}.", clipped(&named, 2000))))
}

async fn for_cluster(
    db: &mut Db,
    draft: &Draft,
    operator: &OperatorName,
    ask: Option<&InstallAsk>,
    survey: Option<&Survey>,
) -> Result<Worked> {
    let cluster = named_cluster(db, draft).await?;
    let mut change = operators::install_change(db, &cluster, operator, ask, survey).await?;
    change.terms.sign(draft, serde_json::json!([change.wanted, change.uploaded_at]));
    let wanted = change.wanted.map(Box::new);
    let effect = Effect::Installation { operator: operator.clone(), wanted };
    let proposal = Proposal { terms: change.terms, idle: change.idle, effect };
    Ok(Worked { proposal, cluster: Some(cluster), current: None, tenant: None })
}
