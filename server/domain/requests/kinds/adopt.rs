//! The kind `adopt`.

use serde_json::json;

use super::{prelude::*, warnings};
use crate::domain::values::names::ProfileName;

/// Observes a namespace that already exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AdoptAsk {
    pub profile: ProfileName,
}

impl Policy for AdoptAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            // An owner could otherwise look into any namespace, or be handed one by a lax workflow.
            askers: Askers::Admins,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "namespace",
        }
    }
}

impl NamespacePolicy for AdoptAsk {
    fn needs(&self) -> Needs<'_> {
        Needs {
            precondition: Precondition::Unmanaged,
            profile: Some(&self.profile),
            inspection: Inspection::AgainstProfile,
            ..Needs::ACTIVE
        }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        spec.found_use = at.survey.map(|survey| survey.used.clone()).unwrap_or_default();
        // Another namespace that gets the same name is not the one that was approved.
        let uid = at.survey.map(|survey| &survey.uid);
        Ok(Plan {
            summary: format!(
                "Adopt {} on {} into tenant {}, only observing it",
                spec.name, at.cluster.name, spec.tenant
            ),
            signed: Signed::ChangesAnd(json!(uid)),
            warnings: warnings::refused_on_restart(at).into_iter().collect(),
            side_effects: Vec::new(),
            oversight: None,
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}
