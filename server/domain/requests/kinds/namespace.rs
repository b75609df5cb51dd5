//! The kind `namespace`.

use strum::VariantArray;

use super::{extend, grants, prelude::*, preview, warnings};
use crate::domain::{
    DateTime, Instant, moment,
    quota::{
        quantity::Quantity,
        resources::{self, Resources},
    },
    values::{labels::Labels, names::ProfileName, span::Span},
};

/// A new namespace. Asking again for one's own preview renews it.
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
    /// From approval until the namespace is frozen, or deleted if it is ephemeral.
    pub expires_in: Option<Span>,
    /// The same as a date, in place of `expires_in`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Instant>,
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
        let end = self.end(at.now)?;
        if at.current.is_some() {
            return self.renew(at, spec, end.map(|(_, end)| end));
        }
        spec.quota = self.quota.clone();
        spec.labels = self.labels.clone();
        spec.annotations = self.annotations.clone();
        spec.controls = Control::VARIANTS.iter().copied().collect();
        spec.life.ends_at = end.map(|(_, end)| end);
        let mut signed = Signed::Changes;
        let mut side_effects = Vec::new();
        if let Some(lifetime) = at.profile.spec.ephemeral {
            spec.life = preview::begin(at, lifetime.max, end)?;
            signed = preview::signed(lifetime.max);
            side_effects.push(preview::described(lifetime.max));
        }
        spec.settle(at.tenant, &at.cluster.settings);
        let lasting = match self.ends_at {
            Some(date) => format!(" until {}", moment(&date.end())),
            None => grants::lasting(self.expires_in),
        };
        Ok(Plan {
            summary: format!(
                "Create {} on {} with profile {}{lasting}",
                spec.name, at.cluster.name, self.profile
            ),
            signed,
            warnings: warnings::unguarded(at, spec),
            side_effects,
            oversight: None,
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}

impl NamespaceAsk {
    /// The end that it names, with its field.
    fn end(&self, now: DateTime) -> Result<Option<(&'static str, DateTime)>> {
        match (self.expires_in, self.ends_at) {
            (None, None) => Ok(None),
            (Some(span), None) => Ok(Some(("expires_in", span.after(now)))),
            (None, Some(date)) => Ok(Some(("ends_at", extend::to_come(date, now)?))),
            (Some(_), Some(_)) => Err(Error::invalid("ends_at", "Give a date or a duration.")),
        }
    }

    /// Every push runs the same job, so an end past the latest is cut to it, and is no error.
    fn renew(
        &self,
        at: &NamespaceContext<'_>,
        spec: &mut Spec,
        asked: Option<DateTime>,
    ) -> Result<Plan> {
        let latest = spec.life.ephemeral.as_ref().map(|ephemeral| ephemeral.latest_end);
        let end = asked.into_iter().chain(latest).min();
        spec.life.ends_at = spec.life.ends_at.max(end);

        let before = (spec.effective_quota(), spec.labels.clone(), spec.annotations.clone());
        spec.quota.extend(self.quota.clone());
        spec.labels = self.labels.clone();
        spec.annotations = self.annotations.clone();
        let after = (spec.effective_quota(), spec.labels.clone(), spec.annotations.clone());
        let until = spec.life.ends_at.as_ref().map(moment).unwrap_or_default();
        Ok(Plan {
            summary: format!("Renew the preview {} on {}", spec.name, at.cluster.name),
            signed: Signed::Changes,
            warnings: Vec::new(),
            side_effects: vec![SideEffect::Described(format!("It lasts until {until}."))],
            // No approval so far covers another quota or other labels.
            oversight: preview::covered(at, spec).filter(|_| before == after),
        })
    }
}
