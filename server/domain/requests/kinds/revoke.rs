//! The kind `revoke`.

use serde_json::json;

use super::prelude::*;
use crate::domain::{listed, requests::RequestId};

/// Ends a grant. An owner can also do that directly, with no request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RevokeAsk {
    /// The `access` or `permission` request that made it.
    pub grant: RequestId,
}

impl Policy for RevokeAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "grant",
        }
    }
}

impl NamespacePolicy for RevokeAsk {
    fn needs(&self) -> Needs<'_> {
        Needs { precondition: Precondition::ActiveOrFrozen, ..Needs::ACTIVE }
    }

    fn plan(&self, _: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let revoked = spec.revoke(|grant| grant.request == Some(self.grant));
        let Some(first) = revoked.first() else {
            let why = format!("{} has no grant that request {} made.", spec.name, self.grant);
            return Err(Error::invalid("grant", why));
        };
        // The digests of stored requests cover this spelling, so it cannot follow the summary's.
        let signed_subjects = listed(revoked.iter().map(|grant| &grant.subject));
        let who = listed(revoked.iter().map(|grant| grant.subject.sentence_case()));
        let others = spec.grants.iter().filter(|kept| kept.subject == first.subject);
        let warnings = others.map(|kept| {
            format!("{} keeps {} here.", kept.subject.sentence_case(), kept.in_words())
        });
        Ok(Plan {
            summary: format!("{who} loses {} in {}", first.in_words(), spec.name),
            // No binding goes where another grant has the same one.
            signed: Signed::ChangesAnd(json!(signed_subjects)),
            warnings: warnings.collect(),
            side_effects: Vec::new(),
            oversight: Some(Oversight::Owner(
                "It takes someone's access away, so an owner or an admin must agree.".into(),
            )),
        })
    }

    fn footprint(&self, _: &Spec) -> Footprint {
        Footprint::Namespace
    }
}
