//! Turns a policy's plan into the terms that an approver sees and signs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Draft, Place,
    plan::{Oversight, Plan, SideEffect, Signed, Withdrawal},
    policy::{ClusterPolicy, NamespacePolicy, Precondition, TenantPolicy},
    situation::{InstallChange, NamespaceContext, Source, TenantContext},
};
use crate::{
    domain::{
        bundles::{self, Bundle, ChangeSet, Control, Spec},
        quota::resources::{self, Resources},
        tenancy::tenant::Tenant,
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
        let Draft { tenant, cluster, namespace, ask, reason: _ } = draft;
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
    pub oversight: Option<Oversight>,
    pub withdrawals: Vec<Withdrawal>,
}

pub(crate) struct NamespaceAssessment {
    pub assessment: Assessment,
    pub spec: Spec,
    pub bundle: Bundle,
    /// The caps that are new or differ.
    pub changed_quota: Resources,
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

        let mut changed_quota = enforced_quota(&spec);
        changed_quota.retain(|key, cap| quota_before.get(key) != Some(cap));
        plan.warnings.extend(caps_below_use(&changed_quota, &at.findings.used));

        let bundle = match (at.current, &plan.signed) {
            (None, _) | (_, Signed::Rendering) => bundles::render(&spec),
            (Some(current), Signed::Changes | Signed::ChangesAnd(_) | Signed::Grant(_)) => {
                current.bundle.revised(&current.spec, &spec)
            }
        };
        let nothing = Bundle::default();
        let stored = at.current.map_or(&nothing, |current| &current.bundle);
        let (changes, extra) = match &plan.signed {
            Signed::Changes => (ChangeSet::between(stored, &bundle), Value::Null),
            Signed::ChangesAnd(fact) => (ChangeSet::between(stored, &bundle), fact.clone()),
            Signed::Rendering => {
                (ChangeSet::between(stored, &bundle), json!(spec.profile.revision))
            }
            Signed::Grant(grant) => {
                let own_objects = bundles::granting(&spec, grant).into_iter().collect();
                (ChangeSet::between(&nothing, &own_objects), Value::Null)
            }
        };

        let unchanged = at.current.is_some_and(|it| it.bundle == bundle && it.spec == spec);
        // A script may ask for the same grant twice. That is one binding, and no error.
        let may_repeat = matches!(plan.signed, Signed::Grant(_)) && at.source != Source::Denial;
        let idle = unchanged && !may_repeat;
        let assessment = Self::signed(draft, plan, Terms::of_changes(changes), extra, idle);
        Ok(NamespaceAssessment { assessment, spec, bundle, changed_quota })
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
        Self { terms, idle, oversight: plan.oversight, withdrawals }
    }
}

impl Signed {
    /// What is signed besides the changes, outside a namespace.
    fn fact(&self) -> Value {
        match self {
            Self::ChangesAnd(fact) => fact.clone(),
            Self::Changes | Self::Rendering | Self::Grant(_) => Value::Null,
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
            warnings.push(format!(
                "A quota of {cap} {resource} is below the {used} in use. Nothing is stopped, but \
                 what restarts may be refused."
            ));
        }
    }
    warnings
}
