//! The kind `rollback`.

use super::prelude::*;

/// Returns to the quota, limits, labels and profile of an earlier revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RollbackAsk {
    pub revision: i32,
}

impl Policy for RollbackAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "revision",
        }
    }
}

impl NamespacePolicy for RollbackAsk {
    fn needs(&self) -> Needs<'_> {
        Needs {
            revision: Some(self.revision),
            inspection: Inspection::UnreportedUse,
            ..Needs::ACTIVE
        }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let Some(earlier) = &at.earlier else {
            return Err(Error::invalid("revision", format!("{} has no such revision.", spec.name)));
        };
        let present = &spec.profile;
        let returning = &earlier.profile;
        let mut side_effects = Vec::new();
        if returning != present {
            side_effects.push(SideEffect::Described(format!(
                "Its profile goes from {} revision {} back to {} revision {}.",
                present.name, present.revision, returning.name, returning.revision
            )));
        }
        // An admin may have tightened that profile since, and no workflow can tell by its name.
        let laxer = returning.spec.laxer_than(&present.spec);
        let oversight = (!laxer.is_empty()).then(|| {
            Oversight::Admin(format!(
                "This brings back a laxer profile, so it takes an admin: {}.",
                laxer.join("; ")
            ))
        });
        spec.roll_back(earlier, &at.tenant.budget);
        spec.follow_profile(&at.cluster.settings);
        Ok(Plan {
            summary: format!("Roll {} back to revision {}", spec.name, self.revision),
            signed: Signed::Changes,
            warnings: Vec::new(),
            side_effects,
            oversight,
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}
