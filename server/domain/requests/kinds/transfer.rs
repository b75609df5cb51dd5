//! The kind `transfer`.

use super::{prelude::*, preview, warnings};
use crate::domain::{listed, values::names::TenantName};

/// Moves a namespace to another tenant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TransferAsk {
    pub to: TenantName,
}

impl Policy for TransferAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::OwnersOfBoth(&self.to),
            locks: Locks::TwoTenants(&self.to),
            recipient: None,
            main_field: "to",
        }
    }
}

impl NamespacePolicy for TransferAsk {
    fn needs(&self) -> Needs<'_> {
        Needs {
            precondition: Precondition::ActiveOrFrozen,
            new_tenant: Some(&self.to),
            foreign_bindings: true,
            inspection: Inspection::UnreportedUse,
            ..Needs::ACTIVE
        }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        preview::refuse(spec, "moved to another tenant")?;
        let summary = format!("Move {} from tenant {} to {}", spec.name, spec.tenant, self.to);
        spec.tenant = self.to.clone();
        spec.grants.clear();
        spec.connections.clear();
        spec.guarding.exceptions.clear();
        spec.follow_team(at.tenant, &at.cluster.settings);
        spec.follow_profile(&at.cluster.settings);
        spec.cap(&at.tenant.budget);

        let mut warnings = vec!["Its Secrets and volumes go to the new tenant with it.".to_owned()];
        if !spec.operators.is_empty() {
            let operators = listed(spec.operators.keys());
            warnings.push(format!("These operators go on serving it: {operators}."));
        }
        if spec.life.deletes_at.is_some() {
            warnings
                .push("It is released, and is deleted unless the new tenant restores it.".into());
        }
        warnings.extend(warnings::surviving_bindings(at));
        let mut side_effects = vec![SideEffect::Withdraws(Withdrawal::FormerTenants)];
        side_effects.extend(warnings::referrers_lose_it(at));
        Ok(Plan { summary, signed: Signed::Changes, warnings, side_effects, oversight: None })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}
