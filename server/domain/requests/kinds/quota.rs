//! The kind `quota`.

use super::prelude::*;
use crate::domain::quota::{
    quantity::Quantity,
    resources::{self, Resources},
};

/// New amounts for the keys that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QuotaAsk {
    #[serde(deserialize_with = "resources::quota")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
}

impl Policy for QuotaAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "quota",
        }
    }
}

impl NamespacePolicy for QuotaAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { inspection: Inspection::UnreportedUse, ..Needs::ACTIVE }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let present = spec.effective_quota();
        let mut changed = spec.clone();
        set_quota(&mut changed, &amounts_to_set(&self.quota, &present, at.source))?;
        // Amounts that only repeat the profile's change nothing.
        if changed.effective_quota() != present {
            *spec = changed;
        }
        Ok(Plan {
            summary: format!("Change the quota of {}", spec.name),
            signed: Signed::Changes,
            warnings: Vec::new(),
            side_effects: Vec::new(),
            oversight: None,
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}

/// A fix asks for at least so much. Where the cap has risen past that or is gone, it stays so.
pub(super) fn amounts_to_set(asked: &Resources, caps: &Resources, source: Source) -> Resources {
    let mut amounts = asked.clone();
    if source == Source::Denial {
        amounts.retain(|key, amount| caps.get(key).is_some_and(|cap| cap < amount));
    }
    amounts
}

pub(super) fn set_quota(spec: &mut Spec, quota: &Resources) -> Result<()> {
    if !spec.has(Control::Quota) {
        let why = format!("{}'s quota is only observed. Turn it on with a roll-out.", spec.name);
        return Err(Error::invalid("quota", why));
    }
    spec.quota.extend(quota.clone());
    Ok(())
}
