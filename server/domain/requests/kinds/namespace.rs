//! The kind `namespace`.

use strum::VariantArray;

use super::{grants, prelude::*, warnings};
use crate::domain::{
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
    },
    values::{labels::Labels, names::ProfileName, span::Span},
};

/// A new namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NamespaceAsk {
    pub profile: ProfileName,
    /// Over the profile's.
    #[serde(default, deserialize_with = "resources::quota")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub labels: Labels,
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub annotations: Labels,
    /// From approval until the namespace is frozen.
    pub expires_in: Option<Span>,
}

impl Policy for NamespaceAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "namespace",
        }
    }
}

impl NamespacePolicy for NamespaceAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { precondition: Precondition::Absent, profile: Some(&self.profile), ..Needs::ACTIVE }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        at.profile.spec.admit(&self.labels, &self.annotations)?;
        spec.quota = self.quota.clone();
        spec.labels = self.labels.clone();
        spec.annotations = self.annotations.clone();
        spec.controls = Control::VARIANTS.iter().copied().collect();
        spec.life.extend(self.expires_in, at.now);
        spec.settle(at.tenant, &at.cluster.settings);

        let lasting = grants::lasting(self.expires_in);
        Ok(Plan {
            summary: format!(
                "Create {} on {} with profile {}{lasting}",
                spec.name, at.cluster.name, self.profile
            ),
            signed: Signed::Changes,
            warnings: warnings::unguarded(at, spec),
            side_effects: Vec::new(),
            oversight: None,
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}
