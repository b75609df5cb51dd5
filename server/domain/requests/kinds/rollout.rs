//! The kind `rollout`.

use std::collections::BTreeSet;

use super::{prelude::*, quota::set_quota, warnings};
use crate::domain::{
    listed,
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
    },
    values::{labels::Labels, names::ProfileName},
};

/// Renders a namespace again from today's profile, budget and cluster settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RolloutAsk {
    /// Moves to another profile.
    pub profile: Option<ProfileName>,
    /// Controls to turn on in an adopted namespace.
    #[serde(default)]
    pub controls: BTreeSet<Control>,
    #[serde(default, deserialize_with = "resources::quota")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
    /// In place of those that the namespace was given.
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub labels: Option<Labels>,
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub annotations: Option<Labels>,
}

impl Policy for RolloutAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "namespace",
        }
    }
}

impl NamespacePolicy for RolloutAsk {
    fn needs(&self) -> Needs<'_> {
        Needs {
            profile: self.profile.as_ref(),
            inspection: Inspection::AgainstProfile,
            ..Needs::ACTIVE
        }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let opens = self.controls.contains(&Control::Access) && !spec.has(Control::Access);
        spec.profile = at.profile.clone();
        spec.controls.extend(&self.controls);
        self.relabel(spec)?;
        if !self.quota.is_empty() {
            set_quota(spec, &self.quota)?;
        }
        spec.settle(at.tenant, &at.cluster.settings);

        let mut summary = format!(
            "Roll out profile {} revision {} to {}",
            spec.profile.name, spec.profile.revision, spec.name
        );
        if !self.controls.is_empty() {
            summary.push_str(&format!(", turning on {}", listed(&self.controls)));
        }
        let mut warnings = warnings::unguarded(at, spec);
        warnings.extend(warnings::refused_on_restart(at));
        warnings.extend(warnings::stays_lasting(spec));
        Ok(Plan {
            summary,
            signed: Signed::Rendering,
            warnings,
            side_effects: Vec::new(),
            oversight: if opens { warnings::opens_unprotected(spec) } else { None },
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}

impl RolloutAsk {
    fn relabel(&self, spec: &mut Spec) -> Result<()> {
        let none = Labels::new();
        let labels = self.labels.as_ref().unwrap_or(&none);
        let annotations = self.annotations.as_ref().unwrap_or(&none);
        spec.profile.spec.admit(labels, annotations)?;
        if let Some(labels) = &self.labels {
            spec.labels = labels.clone();
        }
        if let Some(annotations) = &self.annotations {
            spec.annotations = annotations.clone();
        }
        Ok(())
    }
}
