//! The kind `access`.

use super::{grants, prelude::*};
use crate::domain::{
    bundles, listed,
    people::subject::Subject,
    values::{names::RoleName, span::Span},
};

/// A role in one namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AccessAsk {
    pub subject: Subject,
    pub role: RoleName,
    /// From approval. Without it the grant has no end.
    pub expires_in: Option<Span>,
}

impl Policy for AccessAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Members,
            locks: Locks::Tenant,
            recipient: Some(&self.subject),
            main_field: "role",
        }
    }
}

impl NamespacePolicy for AccessAsk {
    fn needs(&self) -> Needs<'_> {
        Needs::ACTIVE
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        let Self { subject, role, expires_in } = self;
        let offered = at.settings.roles();
        if !offered.contains(role) {
            let why = format!("This role is not offered. Choose one of: {}.", listed(offered));
            return Err(Error::invalid("role", why));
        }
        let grant = grants::new(at, spec, subject, role.clone(), *expires_in);
        let mut warnings = grants::add(at, spec, &grant)?;
        if expires_in.is_some() && *role == RoleName::admin() {
            warnings
                .push("An admin can make bindings of their own, which outlast this grant.".into());
        }
        let allowed = bundles::allows(role);
        let lasting = grants::lasting(*expires_in);
        let who = subject.sentence_case();
        Ok(Plan {
            summary: format!("{who} can {allowed} in {}{lasting}", spec.name),
            signed: Signed::Grant(grant.into()),
            warnings,
            side_effects: Vec::new(),
            oversight: grants::oversight(spec, role),
        })
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        grants::footprint(approved, &self.subject, &self.role)
    }
}
