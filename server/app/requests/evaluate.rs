//! Reads what a request's policy needs from the store, and has the policy work the request out.

use chrono::Utc;

use super::evaluation::{
    Change, Evaluation, Inputs, InstallationChange, Managed, NamespaceChange, TenantChange,
};
use crate::{
    access::Scope,
    app::{Paging, guardrails, operators, tenants},
    domain::{
        bundles::Origin,
        clusters::Cluster,
        people::subject::{Subject, SubjectKind},
        quota::{budget, resources::Resources},
        requests::{
            Assessment, ClusterPolicy, Findings, NamespaceAssessment, NamespaceContext,
            NamespacePolicy, Needs, Place, Precondition, RecipientAccount, Situation, Target,
            TenantContext, TenantPolicy,
        },
        tenancy::{profile::Profile, tenant::Tenant},
        values::names::{ClusterName, NamespaceName, TenantName},
    },
    error::{Error, Result},
    store::{
        self, Db,
        access_review::{self, AccessFilter},
        namespaces::Phase,
    },
};

/// For a draft whose author has been authorised.
pub async fn evaluate(db: &mut Db, inputs: Inputs<'_>) -> Result<Evaluation> {
    match inputs.target {
        Target::Namespace(place, policy) => {
            Box::pin(for_namespace(db, inputs, place, policy)).await
        }
        Target::Tenant(name, policy) => Box::pin(for_tenant(db, inputs, name, policy)).await,
        Target::Cluster(name, policy) => Box::pin(for_cluster(db, inputs, name, policy)).await,
    }
}

async fn for_tenant(
    db: &mut Db,
    inputs: Inputs<'_>,
    name: &TenantName,
    policy: &dyn TenantPolicy,
) -> Result<Evaluation> {
    let mut before = None;
    let mut charged = Resources::new();
    if !policy.creates() {
        before = Some(tenants::find(db, Scope::SYSTEM, name).await?);
        charged = store::charges::of_tenant(db, name).await?;
    }
    let context = TenantContext {
        name,
        current: before.as_ref(),
        charged,
        author: inputs.author,
        source: inputs.source,
    };
    let (assessment, mut after) = Assessment::of_tenant(inputs.draft, policy, &context)?;
    if policy.creates() {
        after = tenants::founded(db, after.into(), "tenant").await?;
    }
    Ok(Evaluation { assessment, change: Change::Tenant(TenantChange { before, after }.into()) })
}

async fn for_cluster(
    db: &mut Db,
    inputs: Inputs<'_>,
    name: &ClusterName,
    policy: &dyn ClusterPolicy,
) -> Result<Evaluation> {
    let cluster = find_cluster(db, name).await?;
    let operator = policy.operator().clone();
    let change =
        operators::install_change(db, &cluster, &operator, policy.install(), inputs.survey).await?;
    let assessment = Assessment::of_cluster(inputs.draft, policy, &change);
    let change = InstallationChange { cluster, operator, wanted: change.wanted };
    Ok(Evaluation { assessment, change: Change::Installation(change.into()) })
}

async fn for_namespace(
    db: &mut Db,
    inputs: Inputs<'_>,
    place: Place<'_>,
    policy: &dyn NamespacePolicy,
) -> Result<Evaluation> {
    let needs = policy.needs();
    let cluster = find_cluster(db, place.cluster).await?;
    let mut current = None;
    if needs.precondition.is_managed() {
        current = Some(find_managed(db, place).await?);
    } else {
        must_be_free(db, &cluster, place.namespace).await?;
    }
    let payer = find_payer(db, place, &needs, &cluster).await?;

    let mut earlier = None;
    if let (Some(number), Some(current)) = (needs.revision, &current) {
        earlier = store::revisions::get(db, &current.record, number).await?;
    }
    let mut findings = Findings {
        used: used(inputs, current.as_ref()),
        recipient: account_of(db, inputs.target.rules().recipient).await?,
        ..Findings::default()
    };
    if needs.foreign_bindings {
        findings.foreign_bindings = foreign_bindings(db, place).await?;
    }
    let mut offer = None;
    if let Some(operator) = needs.operator {
        let (offered, concerns) =
            operators::offer_for(db, place.cluster, place.namespace, operator).await?;
        offer = Some(offered);
        findings.operator_concerns = concerns;
    }
    let settings = store::settings::get(db).await?;
    let situation = Situation {
        now: Utc::now(),
        settings: &settings,
        tenant: &payer,
        cluster: &cluster,
        profile: find_profile(db, &needs, current.as_ref()).await?,
        current: current.as_ref().map(|current| &current.revision),
        earlier: earlier.map(|revision| revision.spec),
        survey: inputs.survey,
        unguarded: guardrails::unguarded(db, &cluster).await?,
        offer,
    };

    let context = NamespaceContext { situation, source: inputs.source, findings };
    let NamespaceAssessment { assessment, spec, bundle, changed_quota } =
        Assessment::of_namespace(inputs.draft, place, policy, &context)?;
    let adopts = needs.precondition == Precondition::Unmanaged;
    let change = NamespaceChange { cluster, payer, current, spec, bundle, changed_quota, adopts };
    Ok(Evaluation { assessment, change: Change::Namespace(change.into()) })
}

async fn find_cluster(db: &mut Db, name: &ClusterName) -> Result<Cluster> {
    let cluster = store::clusters::get(db, name).await?;
    cluster.ok_or_else(|| Error::invalid("cluster", "There is no such cluster."))
}

async fn find_managed(db: &mut Db, place: Place<'_>) -> Result<Managed> {
    let found = store::namespaces::get(db, Scope::SYSTEM, place.cluster, place.namespace).await?;
    let Some(record) = found.filter(|record| record.tenant == *place.tenant) else {
        return Err(Error::NotFound("namespace in this tenant"));
    };
    if record.phase != Phase::Active || record.life.let_go {
        return Err(Error::conflict(format!("{} has been released.", record.name)));
    }
    let revision = store::revisions::current(db, &record).await?;
    Ok(Managed { record, revision })
}

/// Refuses a name that a tenant has, or that none may have.
async fn must_be_free(db: &mut Db, cluster: &Cluster, name: &NamespaceName) -> Result<()> {
    if store::namespaces::get(db, Scope::SYSTEM, &cluster.name, name).await?.is_some() {
        let why = format!("The name {name} is taken on {}.", cluster.name);
        return Err(Error::taken("namespace", why));
    }
    if let Some(why) = cluster.settings.reserved(name) {
        return Err(Error::invalid("namespace", why));
    }
    if let Some(operator) = store::installations::living_in(db, &cluster.name, name).await? {
        let why =
            format!("The name {name} is reserved: it is the operator {operator}'s own namespace.");
        return Err(Error::invalid("namespace", why));
    }
    Ok(())
}

/// The tenant that will hold the namespace. One that is new to it must be let onto the cluster.
async fn find_payer(
    db: &mut Db,
    place: Place<'_>,
    needs: &Needs<'_>,
    cluster: &Cluster,
) -> Result<Tenant> {
    let must_be_open_to = |tenant: &TenantName, field: &str| {
        if cluster.settings.is_open_to(tenant) {
            return Ok(());
        }
        let cluster = &cluster.name;
        let why =
            format!("{cluster} is not open to the tenant {tenant}. An admin can change that.");
        Err(Error::invalid(field, why))
    };
    if let Some(name) = needs.new_tenant {
        let found = store::tenants::get(db, Scope::SYSTEM, name).await?;
        let Some(tenant) = found.filter(|_| name != place.tenant) else {
            return Err(Error::invalid("to", "Name another tenant that exists."));
        };
        must_be_open_to(name, "to")?;
        return Ok(tenant);
    }
    let tenant = tenants::find(db, Scope::SYSTEM, place.tenant).await?;
    if !needs.precondition.is_managed() {
        must_be_open_to(place.tenant, "cluster")?;
    }
    Ok(tenant)
}

async fn find_profile(
    db: &mut Db,
    needs: &Needs<'_>,
    current: Option<&Managed>,
) -> Result<Profile> {
    let own = current.map(|current| &current.record.profile);
    let name = needs.profile.or(own).ok_or_else(|| Error::missing("profile"))?;
    let profile = store::profiles::latest(db, name).await?;
    profile.ok_or_else(|| Error::invalid("profile", "There is no such profile."))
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
