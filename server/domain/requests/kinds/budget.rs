//! The kind `budget`.

use super::{prelude::*, quota::amounts_to_set, warnings::uncapped_warning};
use crate::domain::{
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
    },
    tenancy::tenant::Tenant,
};

/// New totals for the keys that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BudgetAsk {
    #[serde(deserialize_with = "resources::budget")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub budget: Resources,
}

impl Policy for BudgetAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "budget",
        }
    }
}

impl TenantPolicy for BudgetAsk {
    fn creates(&self) -> bool {
        false
    }

    fn plan(&self, at: &TenantContext<'_>) -> Result<(Tenant, Plan)> {
        let mut tenant = at.current.ok_or(Error::NotFound("tenant"))?.clone();
        let totals = amounts_to_set(&self.budget, &tenant.budget, at.source);
        let mut warnings = Vec::new();
        for (resource, total) in &totals {
            let charged = resources::amount(&at.charged, resource);
            if charged > *total {
                warnings.push(format!(
                    "A budget of {total} {resource} is below the {charged} that the tenant holds. \
                     Nothing is taken away, but it can ask for no more."
                ));
            }
        }
        tenant.budget.extend(totals);
        warnings.extend(uncapped_warning(&tenant));
        let plan = Plan {
            summary: format!("Change the budget of tenant {}", at.name),
            signed: Signed::Changes,
            warnings,
            side_effects: Vec::new(),
            oversight: None,
        };
        Ok((tenant, plan))
    }
}
