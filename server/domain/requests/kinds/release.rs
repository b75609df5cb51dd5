//! The kind `release`.

use serde_json::json;

use super::{prelude::*, preview, warnings};
use crate::domain::{bundles::Life, quota::resources};

/// Freezes a namespace, then deletes it after the grace period. An ephemeral one is deleted at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseAsk {
    /// Lets the namespace go instead: it stays on the cluster, unmanaged.
    #[serde(default)]
    pub keep: bool,
}

impl Policy for ReleaseAsk {
    fn rules(&self) -> Rules<'_> {
        Rules {
            askers: Askers::Owners,
            locks: Locks::Tenant,
            recipient: None,
            main_field: "namespace",
        }
    }
}

impl NamespacePolicy for ReleaseAsk {
    fn needs(&self) -> Needs<'_> {
        Needs {
            precondition: Precondition::ActiveOrFrozen,
            foreign_bindings: self.keep,
            inspection: Inspection::Contents,
            ..Needs::ACTIVE
        }
    }

    fn plan(&self, at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
        if spec.life.protected {
            return Err(Error::conflict(format!(
                "{} is protected from release. An owner can lift that on its page.",
                spec.name
            )));
        }
        if self.keep {
            preview::refuse(spec, "let go")?;
            return Ok(let_go(at, spec));
        }
        if spec.life.ephemeral.is_some() {
            return Ok(preview::release(at, spec));
        }
        delete_after_grace(at, spec)
    }

    fn footprint(&self, approved: &Spec) -> Footprint {
        approved.life.deletes_at.map_or(Footprint::Namespace, Footprint::Release)
    }
}

fn delete_after_grace(at: &NamespaceContext<'_>, spec: &mut Spec) -> Result<Plan> {
    let name = &spec.name;
    if spec.life.deletes_at.is_some() {
        return Err(Error::conflict(format!("{name} is already released.")));
    }
    let grace = at.settings.release_grace;
    spec.life.deletes_at = Some(grace.after(at.now));
    Ok(Plan {
        summary: format!(
            "Release {name}: freeze it, then delete it and all it holds after {}",
            grace.in_words()
        ),
        signed: Signed::ChangesAnd(json!(grace)),
        warnings: vec![
            "Its volumes are deleted with it, and so are its Secrets and ConfigMaps, which \
             Leasehold cannot list."
                .into(),
        ],
        side_effects: Vec::new(),
        // Nobody asked for this one, and a date alone never deletes data.
        oversight: (at.source == Source::EndDate).then_some(Oversight::Person),
    })
}

fn let_go(at: &NamespaceContext<'_>, spec: &mut Spec) -> Plan {
    let mut side_effects = vec![SideEffect::Described(format!(
        "It is no longer charged to the budget of {}.",
        spec.tenant
    ))];
    if spec.life.deletes_at.is_some() {
        let sentence = "Its approved release is called off, so it is not deleted.";
        side_effects.push(SideEffect::Described(sentence.into()));
    }
    if spec.life.frozen() {
        let sentence = "It thaws: the bindings that Leasehold did not make work again.";
        side_effects.push(SideEffect::Described(sentence.into()));
    }
    side_effects.extend(warnings::referrers_lose_it(at));
    spec.life = Life { let_go: true, ..Life::default() };
    spec.grants.clear();
    spec.operators.clear();
    spec.connections.clear();
    spec.guarding.exceptions.clear();

    let mut warnings = Vec::new();
    let mut used = at.findings.used.clone();
    used.retain(|_, amount| !amount.is_zero());
    if !used.is_empty() {
        warnings.push(format!("It goes on using {}.", resources::in_words(&used)));
    }
    warnings.extend(warnings::surviving_bindings(at));
    Plan {
        summary: format!(
            "Let {} go: it stays on the cluster, and Leasehold stops managing it",
            spec.name
        ),
        signed: Signed::ChangesAnd(json!(at.settings.release_grace)),
        warnings,
        side_effects,
        oversight: Some(Oversight::Admin(
            "Its pods keep running, and bindings that people made keep working, outside the \
             budget and without guardrails. So it takes an admin."
                .into(),
        )),
    }
}
