//! Turns a policy's plan into the terms that an approver sees and signs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Draft, Place,
    plan::{Oversight, Plan, SideEffect, Signed, Withdrawal},
    policy::{ClusterPolicy, NamespacePolicy, Precondition, TenantPolicy},
    situation::{InstallChange, NamespaceContext, Source, TenantContext},
    taking,
};
use crate::{
    domain::{
        bundles::{self, Bundle, ChangeSet, Control, Origin, Spec},
        listed, network,
        people::subject::Subject,
        quota::resources::{self, Resources},
        tenancy::tenant::Tenant,
        values::names::ClusterName,
    },
    error::{Error, Result},
};

/// What an approver sees and signs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    pub digest: String,
    /// The request in one sentence.
    pub summary: String,
    /// The changes in plain words.
    pub details: Vec<String>,
    /// What an approver should weigh.
    pub warnings: Vec<String>,
    pub changes: ChangeSet,
}

impl Terms {
    /// The request's own fields are signed with its objects, since a duration or a target is in no
    /// object.
    pub fn sign(&mut self, draft: &Draft, extra: Value) {
        let Draft { tenant, cluster, namespace, ask, reason: _, more_clusters: _ } = draft;
        self.digest = self.changes.digest(json!([tenant, cluster, namespace, ask, extra]));
    }

    pub(super) fn of_changes(changes: ChangeSet) -> Self {
        Self { details: bundles::describe(&changes), changes, ..Self::default() }
    }
}

/// What approving a request would mean, whatever it is about.
pub(crate) struct Assessment {
    pub terms: Terms,
    /// Approving it would leave everything as it is.
    pub idle: bool,
    pub oversight: Vec<Oversight>,
    pub withdrawals: Vec<Withdrawal>,
}

pub(crate) struct NamespaceAssessment {
    pub assessment: Assessment,
    pub spec: Spec,
    pub bundle: Bundle,
    /// The caps that are new or differ.
    pub changed_quota: Resources,
    /// The other end of a connection.
    pub peer: Option<Revised>,
}

pub(crate) struct Revised {
    pub spec: Spec,
    pub bundle: Bundle,
}

impl Assessment {
    pub fn of_namespace(
        draft: &Draft,
        place: Place<'_>,
        policy: &dyn NamespacePolicy,
        at: &NamespaceContext<'_>,
    ) -> Result<NamespaceAssessment> {
        let name = place.namespace;
        let mut spec = match at.current {
            Some(current) => current.spec.clone(),
            None => Spec::observed(name.clone(), place.tenant.clone(), at.profile.clone()),
        };
        if spec.life.frozen() && policy.needs().precondition != Precondition::ActiveOrFrozen {
            return Err(Error::conflict(format!("{name} is frozen. Restore or extend it first.")));
        }
        spec.guarding.site = at.cluster.id.clone();
        let quota_before = enforced_quota(&spec);
        let mut plan = policy.plan(at, &mut spec)?;

        let renders_anew = at.current.is_none() || matches!(plan.signed, Signed::Rendering);
        complete(at, &mut spec, renders_anew);
        let mut changed_quota = enforced_quota(&spec);
        changed_quota.retain(|key, cap| quota_before.get(key) != Some(cap));
        plan.warnings.extend(caps_below_use(&changed_quota, &at.findings.used));
        let more_oversight = oversight_of_any_kind(at, &spec)?;

        let bundle = match at.current {
            Some(current) if !renders_anew => current.bundle.revised(&current.spec, &spec),
            Some(_) | None => bundles::render(&spec),
        };
        let peer = revised_peer(at, &plan.signed);
        let (changes, extra) = to_sign(at, &plan.signed, &spec, &bundle);
        let unchanged = at.current.is_some_and(|it| it.bundle == bundle && it.spec == spec);
        // A script may ask for the same grant or preview twice. That is one object, and no error.
        let may_repeat = matches!(plan.signed, Signed::Grant(_) | Signed::Connection(_))
            || plan.oversight == Some(Oversight::Covered);
        let idle = unchanged && (!may_repeat || at.source == Source::Denial);
        let mut assessment = Self::signed(draft, plan, Terms::of_changes(changes), extra, idle);
        for oversight in more_oversight {
            assessment.terms.warnings.extend(oversight.warning().map(String::from));
            assessment.oversight.push(oversight);
        }
        Ok(NamespaceAssessment { assessment, spec, bundle, changed_quota, peer })
    }

    /// Adds what the same request does on further clusters. One digest then covers them all.
    pub fn extend_to(&mut self, parts: Vec<(&ClusterName, Self)>) {
        if parts.is_empty() {
            return;
        }
        let terms = &mut self.terms;
        let mut digests = vec![terms.digest.clone()];
        let first_details = terms.details.clone();
        let mut clusters = Vec::new();
        for (cluster, part) in parts {
            clusters.push(cluster);
            digests.push(part.terms.digest);
            let on_it = |text: &String| format!("On {cluster}: {text}");
            if part.terms.details == first_details {
                terms.details.push(format!("On {cluster} it is the same."));
            } else {
                terms.details.extend(part.terms.details.iter().map(on_it));
            }
            let mut warnings = part.terms.warnings;
            warnings.retain(|warning| !terms.warnings.contains(warning));
            terms.warnings.extend(warnings.iter().map(on_it));
            let mut changes = part.terms.changes.0;
            changes.retain(|change| !terms.changes.0.contains(change));
            terms.changes.0.extend(changes);
            self.idle &= part.idle;
            if !part.oversight.contains(&Oversight::Covered) {
                self.oversight.retain(|oversight| *oversight != Oversight::Covered);
            }
            self.oversight
                .extend(part.oversight.into_iter().filter(|it| *it != Oversight::Covered));
            self.withdrawals.extend(part.withdrawals);
            self.withdrawals.dedup();
        }
        terms.summary = format!("{}, and likewise on {}", terms.summary, listed(clusters));
        terms.digest = ChangeSet::default().digest(json!(digests));
    }

    /// Also returns the tenant as it would be.
    pub fn of_tenant(
        draft: &Draft,
        policy: &dyn TenantPolicy,
        at: &TenantContext<'_>,
    ) -> Result<(Self, Tenant)> {
        let (tenant, plan) = policy.plan(at)?;
        let changes = tenant_changes(at.current, &tenant);
        let idle = changes.is_empty();
        let extra = plan.signed.fact();
        Ok((Self::signed(draft, plan, Terms::of_changes(changes), extra, idle), tenant))
    }

    pub fn of_cluster(draft: &Draft, policy: &dyn ClusterPolicy, change: &InstallChange) -> Self {
        let plan = policy.plan(change);
        let extra = plan.signed.fact();
        Self::signed(draft, plan, change.terms.clone(), extra, change.idle)
    }

    /// `terms` brings the changes and their details. The plan gives the rest.
    fn signed(draft: &Draft, plan: Plan, mut terms: Terms, extra: Value, idle: bool) -> Self {
        terms.summary = plan.summary;
        terms.warnings = plan.warnings;
        if let Some(warning) = plan.oversight.as_ref().and_then(Oversight::warning) {
            terms.warnings.push(warning.into());
        }
        let mut withdrawals = Vec::new();
        for side_effect in &plan.side_effects {
            terms.details.push(side_effect.in_words().into());
            if let SideEffect::Withdraws(withdrawal) = side_effect {
                withdrawals.push(*withdrawal);
            }
        }
        terms.sign(draft, extra);
        Self { terms, idle, oversight: plan.oversight.into_iter().collect(), withdrawals }
    }
}

/// What every kind's spec needs, so that no policy can forget it.
fn complete(at: &NamespaceContext<'_>, spec: &mut Spec, renders_anew: bool) {
    spec.place_on(&at.cluster.name);
    if renders_anew {
        spec.guarding.defaults = at.default_guardrails.clone();
    }
    let disabled: Vec<_> = at.findings.disabled.iter().map(|name| Subject::user(name)).collect();
    spec.revoke(|grant| grant.origin == Origin::Profile && disabled.contains(&grant.subject));
}

fn oversight_of_any_kind(at: &NamespaceContext<'_>, spec: &Spec) -> Result<Vec<Oversight>> {
    let mut all = Vec::new();
    all.extend(taking::check(at, at.current.map(|current| &current.spec), spec)?);
    if at.current.is_none() && !at.findings.referrers.is_empty() {
        all.push(Oversight::Admin(format!(
            "Whoever gets the name {} gets what was given to it before, so it takes an admin: {}.",
            spec.name,
            listed(&at.findings.referrers)
        )));
    }
    if at.source == Source::Prune {
        let why = "It has left the files that made it, so an owner or an admin must agree.";
        all.push(Oversight::Owner(why.into()));
    }
    Ok(all)
}

fn revised_peer(at: &NamespaceContext<'_>, signed: &Signed) -> Option<Revised> {
    let (Some(peer), Signed::Connection(connection)) = (&at.peer, signed) else { return None };
    let current = peer.revision;
    let mut spec = current.spec.clone();
    spec.connect((**connection).clone());
    Some(Revised { bundle: current.bundle.revised(&current.spec, &spec), spec })
}

/// The changes that the digest covers, and what it covers besides.
fn to_sign(
    at: &NamespaceContext<'_>,
    signed: &Signed,
    spec: &Spec,
    bundle: &Bundle,
) -> (ChangeSet, Value) {
    let nothing = Bundle::default();
    let stored = at.current.map_or(&nothing, |current| &current.bundle);
    let adding = |objects: Vec<Value>| ChangeSet::between(&nothing, &objects.into_iter().collect());
    match signed {
        Signed::Changes => (ChangeSet::between(stored, bundle), Value::Null),
        Signed::ChangesAnd(fact) => (ChangeSet::between(stored, bundle), fact.clone()),
        Signed::Rendering => (ChangeSet::between(stored, bundle), json!(spec.profile.revision)),
        Signed::Grant(grant) => (adding(bundles::granting(spec, grant)), Value::Null),
        Signed::Connection(connection) => {
            let ends = at.peer.iter().map(|peer| &peer.revision.spec).chain([spec]);
            let policies = ends.filter_map(|end| network::connecting(end, connection)).collect();
            let peer = at.peer.as_ref().map(|peer| (peer.id, &peer.revision.spec.tenant));
            (adding(policies), json!(peer))
        }
    }
}

impl Signed {
    /// What is signed besides the changes, outside a namespace.
    fn fact(&self) -> Value {
        match self {
            Self::ChangesAnd(fact) => fact.clone(),
            Self::Changes | Self::Rendering | Self::Grant(_) | Self::Connection(_) => Value::Null,
        }
    }
}

pub(super) fn tenant_changes(before: Option<&Tenant>, after: &Tenant) -> ChangeSet {
    let before = before.map(Tenant::as_object).into_iter().collect();
    let after = [after.as_object()].into_iter().collect();
    ChangeSet::between(&before, &after)
}

fn enforced_quota(spec: &Spec) -> Resources {
    if spec.has(Control::Quota) { spec.effective_quota() } else { Resources::new() }
}

/// Every kind that moves a quota gets these, so no policy can forget them.
fn caps_below_use(caps: &Resources, used: &Resources) -> Vec<String> {
    let mut warnings = Vec::new();
    for (resource, cap) in caps {
        let used = resources::amount(used, resource);
        if used > *cap {
            let used = used.beside(*cap);
            warnings.push(format!(
                "A quota of {cap} {resource} is below the {used} in use. Nothing is stopped, but \
                 what restarts may be refused."
            ));
        }
    }
    warnings
}
