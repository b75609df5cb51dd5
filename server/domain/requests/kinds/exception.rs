//! The kind `exception`.

use super::prelude::*;
use crate::domain::{
    admission::Exception,
    listed, moment,
    values::{names::GuardrailName, span::Span},
};

/// Lifts one guardrail in one namespace for a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExceptionAsk {
    pub guardrail: GuardrailName,
    /// From approval.
    pub expires_in: Span,
}

impl Policy for ExceptionAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "guardrail",
        }
    }
}

impl NamespacePolicy for ExceptionAsk {
    fn needs(&self) -> Needs<'_> {
        Needs::ACTIVE
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let Self { guardrail, expires_in } = self;
        let guardrails = spec.guardrails();
        if !guardrails.contains_key(guardrail.as_str()) {
            let known =
                if guardrails.is_empty() { "none".into() } else { listed(guardrails.keys()) };
            let why = format!("{} does not have this guardrail. It has: {known}.", spec.name);
            return Err(Error::invalid("guardrail", why));
        }
        let ends_at = expires_in.after(at.now);
        let mut warnings =
            vec!["What is created while the exception lasts stays after it ends.".to_owned()];
        if let Some(longer) = self.exception_in(spec).filter(|known| known.ends_at > ends_at) {
            let until = moment(&longer.ends_at);
            warnings.push(format!("{guardrail} is already lifted until {until}, and stays so."));
        }
        spec.guarding.lift(Exception { guardrail: guardrail.clone(), ends_at });

        let span = expires_in.in_words();
        Ok(Plan {
            summary: format!("Lift the guardrail {guardrail} in {} for {span}", spec.name),
            signed: Signed::Changes,
            warnings,
            side_effects: Vec::new(),
            oversight: None,
        })
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        self.exception_in(approved).cloned().map_or(Footprint::Namespace, Footprint::Exception)
    }
}

impl ExceptionAsk {
    fn exception_in<'a>(&self, spec: &'a Spec) -> Option<&'a Exception> {
        spec.guarding.exceptions.iter().find(|exception| exception.guardrail == self.guardrail)
    }
}
