//! Works out exactly what a request would change.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Ask, Draft, Situation};
use crate::{
    domain::{
        bundles::{self, Bundle, ChangeSet, Grant, Revision, Spec, render},
        operators::catalogue::Installed,
        tenancy::tenant::Tenant,
        values::names::OperatorName,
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

/// What approval stores.
pub enum Effect {
    Namespace {
        spec: Box<Spec>,
        bundle: Bundle,
    },
    Tenant(Tenant),
    /// Without `wanted`, the operator is removed.
    Installation {
        operator: OperatorName,
        wanted: Option<Box<Installed>>,
    },
}

pub struct Proposal {
    pub terms: Terms,
    pub effect: Effect,
    /// Approving it would leave everything as it is.
    pub idle: bool,
}

impl Terms {
    /// The request's own fields are signed with its objects, since a duration or a target is in no
    /// object.
    pub fn sign(&mut self, draft: &Draft, extra: Value) {
        self.digest = self.changes.digest(json!([
            draft.tenant,
            draft.cluster,
            draft.namespace,
            draft.ask,
            extra
        ]));
    }
}

fn terms(draft: &Draft, summary: String, changes: ChangeSet, extra: Value) -> Terms {
    let mut terms =
        Terms { summary, details: bundles::describe(&changes), changes, ..Terms::default() };
    terms.sign(draft, extra);
    terms
}

impl Proposal {
    /// A new tenant, or a new budget for one.
    pub fn for_tenant(draft: &Draft, before: Option<&Tenant>, after: Tenant) -> Self {
        let bundle = |tenant: Option<&Tenant>| tenant.map(Tenant::as_object).into_iter().collect();
        let changes = ChangeSet::between(&bundle(before), &bundle(Some(&after)));
        let verb = if before.is_some() { "Change the budget of" } else { "Create" };
        let mut terms = terms(draft, format!("{verb} tenant {}", after.name), changes, Value::Null);
        if after.budget.is_empty() {
            terms
                .warnings
                .push("The tenant would have no budget, so nothing caps its total.".into());
        }
        Self { idle: terms.changes.is_empty(), terms, effect: Effect::Tenant(after) }
    }

    pub fn for_namespace(draft: &Draft, at: Situation<'_>) -> Result<Self> {
        let name = draft
            .namespace
            .clone()
            .ok_or_else(|| Error::invalid("namespace", "This is required."))?;
        let mut spec = match at.current {
            Some(current) => current.spec.clone(),
            None => Spec::observed(name, draft.tenant.clone(), at.profile.clone()),
        };
        spec.guarding.site = at.cluster.id.clone();
        let summary = at.change(&draft.ask, &mut spec)?;
        let bundle = match at.current {
            Some(current) if !matches!(draft.ask, Ask::Rollout(_)) => {
                current.bundle.revised(&current.spec, &spec)
            }
            _ => render(&spec),
        };
        let stored = at.current.map(|current| current.bundle.clone()).unwrap_or_default();
        // A grant signs its own objects, whether or not another grant has made the same ones
        // meanwhile.
        let own = |grant: Grant| {
            ChangeSet::between(
                &Bundle::default(),
                &bundles::granting(&spec, &grant).into_iter().collect(),
            )
        };
        let (changes, extra) = match &draft.ask {
            Ask::Access(ask) => {
                (own(at.grant(&ask.subject, &ask.role, ask.expires_in, &spec)), Value::Null)
            }
            Ask::Permission(ask) => (own(at.permission(ask, &spec)?), Value::Null),
            Ask::Adopt(_) => {
                (ChangeSet::between(&stored, &bundle), json!(at.survey.map(|survey| &survey.uid)))
            }
            Ask::Release(_) => {
                (ChangeSet::between(&stored, &bundle), json!(at.settings.release_grace))
            }
            Ask::Rollout(_) => (ChangeSet::between(&stored, &bundle), json!(spec.profile.revision)),
            _ => (ChangeSet::between(&stored, &bundle), Value::Null),
        };
        let mut terms = terms(draft, summary, changes, extra);
        terms.warnings = at.warnings(&draft.ask, &spec);
        let same = |current: &Revision| match draft.ask {
            Ask::Access(_) | Ask::Permission(_) => false,
            Ask::Quota(_) => current.bundle == bundle,
            _ => current.bundle == bundle && current.spec == spec,
        };
        Ok(Self {
            idle: at.current.is_some_and(same),
            terms,
            effect: Effect::Namespace { spec: spec.into(), bundle },
        })
    }
}
