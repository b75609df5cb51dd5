//! Reads what a request's policy needs from the store, and has the policy work the request out.

use chrono::Utc;

use super::{
    evaluation::{
        Change, Evaluation, Inputs, InstallationChange, Managed, NamespaceChange, TenantChange,
    },
    findings,
};
use crate::{
    access::Scope,
    app::{guardrails, operators, tenants},
    domain::{
        clusters::Cluster,
        quota::resources::Resources,
        requests::{
            Assessment, ClusterPolicy, NamespaceAssessment, NamespaceContext, NamespacePolicy,
            Needs, Oversight, Peer, Place, Precondition, Situation, Source, Target, TenantContext,
            TenantPolicy,
        },
        tenancy::{profile::Profile, tenant::Tenant},
        values::names::{ClusterName, NamespaceName, TenantName},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Phase},
};

/// For a draft whose author has been authorised.
pub async fn evaluate(db: &mut Db, inputs: Inputs<'_>) -> Result<Evaluation> {
    let mut evaluation = match inputs.target {
        Target::Namespace(place, policy) => {
            Box::pin(for_namespace(db, inputs, place, policy)).await?
        }
        Target::Tenant(name, policy) => Box::pin(for_tenant(db, inputs, name, policy)).await?,
        Target::Cluster(name, policy) => Box::pin(for_cluster(db, inputs, name, policy)).await?,
    };
    // A slip in a file must not take anything away by itself.
    if inputs.source == Source::Prune {
        evaluation.assessment.oversight.push(Oversight::Person);
    }
    Ok(evaluation)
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
    let cluster = find_cluster(db, inputs, name).await?;
    let operator = policy.operator().clone();
    let change =
        operators::install_change(db, &cluster, &operator, policy.change()?, inputs.survey).await?;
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
    let (mut assessment, mut change) = on_one_cluster(db, inputs, place, policy).await?;
    let mut parts = Vec::new();
    for (cluster, draft) in inputs.draft.more_clusters.iter().zip(inputs.draft.parts()) {
        let inputs = Inputs { draft: &draft, target: draft.target()?, survey: None, ..inputs };
        let outcome = on_one_cluster(db, inputs, Place { cluster, ..place }, policy).await;
        let (part, further) = outcome.map_err(|error| on_further_cluster(cluster, error))?;
        parts.push((cluster, part));
        change.further.push(further);
    }
    assessment.extend_to(parts);
    Ok(Evaluation { assessment, change: Change::Namespace(change.into()) })
}

fn on_further_cluster(cluster: &ClusterName, error: Error) -> Error {
    match error {
        Error::Invalid(_) | Error::NotFound(_) => {
            Error::invalid("more_clusters", format!("On {cluster}: {}", error.plain()))
        }
        Error::Conflict(why) => Error::conflict(format!("On {cluster}: {why}")),
        other => other,
    }
}

async fn on_one_cluster(
    db: &mut Db,
    inputs: Inputs<'_>,
    place: Place<'_>,
    policy: &dyn NamespacePolicy,
) -> Result<(Assessment, NamespaceChange)> {
    let needs = policy.needs();
    let cluster = find_cluster(db, inputs, place.cluster).await?;
    let current = if needs.precondition.is_managed() {
        Some(find_managed(db, place).await?)
    } else {
        own_preview_or_free(db, inputs, place, &needs, &cluster).await?
    };
    let payer = find_payer(db, inputs, place, &needs, &cluster).await?;
    let profile = find_profile(db, inputs, &needs, current.as_ref()).await?;
    let peer = find_peer(db, place.cluster, needs.peer).await?;

    let mut earlier = None;
    if let (Some(number), Some(current)) = (needs.revision, &current) {
        earlier = store::revisions::get(db, &current.record, number).await?;
    }
    let next_profile = earlier.as_ref().map_or(&profile, |revision| &revision.spec.profile);
    let mut findings =
        findings::find(db, inputs, (place, &needs), current.as_ref(), &next_profile.spec).await?;
    let mut offer = None;
    if let Some(operator) = needs.operator {
        let (offered, concerns) =
            operators::offer_for(db, place.cluster, place.namespace, operator).await?;
        offer = Some(offered);
        findings.operator_concerns = concerns;
    }
    let (settings, default_guardrails) = store::settings::with_defaults(db).await?;
    let situation = Situation {
        now: Utc::now(),
        settings: &settings,
        tenant: &payer,
        cluster: &cluster,
        profile,
        current: current.as_ref().map(|current| &current.revision),
        earlier: earlier.map(|revision| revision.spec),
        survey: inputs.survey,
        unguarded: guardrails::unguarded(db, &cluster).await?,
        offer,
    };
    let context = NamespaceContext {
        situation,
        source: inputs.source,
        author: inputs.author,
        findings,
        peer: peer.as_ref().map(|peer| Peer { id: peer.record.id, revision: &peer.revision }),
        default_guardrails,
    };
    let NamespaceAssessment { assessment, spec, bundle, changed_quota, peer: revised_peer } =
        Assessment::of_namespace(inputs.draft, place, policy, &context)?;
    let change = NamespaceChange {
        cluster,
        payer,
        current,
        spec,
        bundle,
        changed_quota,
        adopts: needs.precondition == Precondition::Unmanaged,
        peer: peer.zip(revised_peer),
        further: Vec::new(),
    };
    Ok((assessment, change))
}

async fn find_cluster(db: &mut Db, inputs: Inputs<'_>, name: &ClusterName) -> Result<Cluster> {
    if let Some(assumed) = inputs.assumed.clusters.get(name) {
        return Ok(assumed.clone());
    }
    let cluster = store::clusters::get(db, name).await?;
    cluster.ok_or_else(|| Error::invalid("cluster", "There is no such cluster."))
}

async fn find_peer(
    db: &mut Db,
    cluster: &ClusterName,
    name: Option<&NamespaceName>,
) -> Result<Option<Managed>> {
    let Some(name) = name else { return Ok(None) };
    let found = store::namespaces::get(db, Scope::SYSTEM, cluster, name).await?;
    let Some(record) = found.filter(|record| record.phase == Phase::Active && !record.life.let_go)
    else {
        return Ok(None);
    };
    let revision = store::revisions::current(db, &record).await?;
    Ok(Some(Managed { record, revision }))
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

/// Refuses a name that a tenant has, unless it is the author's own preview, which is returned.
async fn own_preview_or_free(
    db: &mut Db,
    inputs: Inputs<'_>,
    place: Place<'_>,
    needs: &Needs<'_>,
    cluster: &Cluster,
) -> Result<Option<Managed>> {
    let name = place.namespace;
    let Some(record) = store::namespaces::get(db, Scope::SYSTEM, &cluster.name, name).await? else {
        must_not_be_reserved(db, cluster, name).await?;
        return Ok(None);
    };
    if needs.precondition == Precondition::Unmanaged {
        let why = format!("Leasehold already manages {name} on {}.", cluster.name);
        return Err(Error::taken("namespace", why));
    }
    let is_own = needs.precondition == Precondition::Absent
        && record.tenant == *place.tenant
        && record.life.is_made_by(inputs.author);
    let mut why = format!("The name {name} is taken on {}.", cluster.name);
    if is_own && (record.phase != Phase::Active || record.life.frozen()) {
        why.push_str(" Your preview of that name is being deleted. Try again shortly.");
    } else if is_own && needs.profile != Some(&record.profile) {
        why.push_str(&format!(" To renew your preview, name its profile, {}.", record.profile));
    } else if is_own {
        let revision = store::revisions::current(db, &record).await?;
        return Ok(Some(Managed { record, revision }));
    }
    Err(Error::taken("namespace", why))
}

async fn must_not_be_reserved(db: &mut Db, cluster: &Cluster, name: &NamespaceName) -> Result<()> {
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
    inputs: Inputs<'_>,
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
    let tenant = match inputs.assumed.tenants.get(place.tenant) {
        Some(assumed) => assumed.clone(),
        None => tenants::find(db, Scope::SYSTEM, place.tenant).await?,
    };
    if !needs.precondition.is_managed() {
        must_be_open_to(place.tenant, "cluster")?;
    }
    Ok(tenant)
}

async fn find_profile(
    db: &mut Db,
    inputs: Inputs<'_>,
    needs: &Needs<'_>,
    current: Option<&Managed>,
) -> Result<Profile> {
    let own = current.map(|current| &current.record.profile);
    let name = needs.profile.or(own).ok_or_else(|| Error::missing("profile"))?;
    if let Some(assumed) = inputs.assumed.profiles.get(name) {
        return Ok(assumed.clone());
    }
    let profile = store::profiles::latest(db, name).await?;
    // A rollback can bring back a profile that has since been deleted.
    let pinned =
        current.map(|current| &current.revision.spec.profile).filter(|it| it.name == *name);
    let profile = profile.or_else(|| pinned.cloned());
    profile.ok_or_else(|| Error::invalid("profile", "There is no such profile."))
}
