//! The kind `operator`.

use super::prelude::*;
use crate::domain::{bundles::OperatorGrant, values::names::OperatorName};

/// Lets an installed operator serve one namespace, and gives the tenant its custom resources there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OperatorAsk {
    pub operator: OperatorName,
}

impl Policy for OperatorAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            // Tenants compete for an operator that watches only one namespace.
            locks: Locks::TenantAndOperators,
            recipient: None,
            main_field: "operator",
        }
    }
}

impl NamespacePolicy for OperatorAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { operator: Some(&self.operator), ..Needs::ACTIVE }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let offer = at.offer.clone().ok_or(Error::NotFound("operator"))?;
        let grant = OperatorGrant { offer, request: None, approvers: Vec::new() };
        spec.operators.entry(self.operator.clone()).or_insert(grant);

        let while_off = [
            (Control::Access, "the tenant's people cannot create the operator's resources"),
            (
                Control::Network,
                "its own NetworkPolicies decide whether the operator reaches its pods",
            ),
        ];
        let mut warnings = Vec::new();
        for (control, outcome) in while_off {
            if !spec.has(control) {
                let name = &spec.name;
                warnings.push(format!("Until a roll-out turns on {control} in {name}, {outcome}."));
            }
        }
        warnings.extend(at.findings.operator_concerns.iter().cloned());
        Ok(Plan {
            summary: format!("The operator {} serves {}", self.operator, spec.name),
            signed: Signed::Changes,
            warnings,
            side_effects: Vec::new(),
            oversight: None,
        })
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        let request = approved.operators.get(&self.operator).and_then(|grant| grant.request);
        Footprint::Operator(self.operator.clone(), request)
    }
}
