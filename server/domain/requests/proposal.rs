//! Works a request out without a store, for programs that use Leasehold as a library.

use serde_json::Value;

use super::{
    Draft, Situation, Target, Terms,
    assessment::{Assessment, tenant_changes},
    kinds::uncapped_warning,
    situation::{Findings, NamespaceContext, Source},
};
use crate::{
    domain::{
        bundles::{Bundle, Spec},
        operators::catalogue::Installed,
        tenancy::tenant::Tenant,
        values::names::{OperatorName, UserName},
    },
    error::{Error, Result},
};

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

impl Proposal {
    /// A new tenant, or a new budget for one.
    pub fn for_tenant(draft: &Draft, before: Option<&Tenant>, after: Tenant) -> Self {
        let mut terms = Terms::of_changes(tenant_changes(before, &after));
        let verb = if before.is_some() { "Change the budget of" } else { "Create" };
        terms.summary = format!("{verb} tenant {}", after.name);
        terms.warnings.extend(uncapped_warning(&after));
        terms.sign(draft, Value::Null);
        Self { idle: terms.changes.is_empty(), terms, effect: Effect::Tenant(after) }
    }

    pub fn for_namespace(draft: &Draft, at: Situation<'_>) -> Result<Self> {
        let Target::Namespace(place, policy) = draft.target()? else {
            return Err(Error::invalid("kind", "This kind has no namespace."));
        };
        let author = UserName::system();
        let defaults = at.current.map(|current| current.spec.guarding.defaults.clone());
        let context = NamespaceContext {
            author: &author,
            peer: None,
            default_guardrails: defaults.unwrap_or_default(),
            situation: at,
            source: Source::Direct,
            findings: Findings::default(),
        };
        let assessed = Assessment::of_namespace(draft, place, policy, &context)?;
        Ok(Self {
            terms: assessed.assessment.terms,
            idle: assessed.assessment.idle,
            effect: Effect::Namespace { spec: assessed.spec.into(), bundle: assessed.bundle },
        })
    }
}
