//! What the kinds `namespace`, `extend` and `release` do to an ephemeral namespace.

use serde_json::json;

use super::prelude::*;
use crate::domain::{
    DateTime,
    bundles::{Ephemeral, Life},
    moment,
    values::span::Span,
};

/// Makes a new namespace ephemeral. `asked` is the end that its request names.
pub(super) fn begin(
    at: &NamespaceContext<'_>,
    max: Span,
    asked: Option<(&str, DateTime)>,
) -> Result<Life> {
    let latest_end = max.after(at.now);
    if let Some((field, end)) = asked
        && end > latest_end
    {
        let profile = &at.profile.name;
        let why = format!("A namespace of the profile {profile} lasts at most {}.", max.in_words());
        return Err(Error::invalid(field, why));
    }
    Ok(Life {
        ends_at: Some(asked.map_or(latest_end, |(_, end)| end)),
        ephemeral: Some(Ephemeral { latest_end, maker: at.author.clone() }),
        ..Life::default()
    })
}

pub(super) fn signed(max: Span) -> Signed {
    Signed::ChangesAnd(json!({"ephemeral": max}))
}

pub(super) fn described(max: Span) -> SideEffect {
    SideEffect::Described(format!(
        "It is ephemeral: at its end it is deleted with all that it holds, with no further \
         approval. Its maker can extend it to {} from its creation, and release it.",
        max.in_words()
    ))
}

/// The approval that made it covers what its maker and its tenant's owners do about its end.
pub(super) fn covered(at: &NamespaceContext<'_>, spec: &Spec) -> Option<Oversight> {
    let ephemeral = spec.life.ephemeral.as_ref()?;
    let has_a_say = ephemeral.maker == *at.author || at.tenant.owners.contains(at.author);
    (has_a_say && at.source != Source::Prune).then_some(Oversight::Covered)
}

/// For a life that a request has just moved the end of.
pub(super) fn must_end_in_time(life: &Life, field: &str) -> Result<()> {
    let Some(Ephemeral { latest_end, .. }) = &life.ephemeral else { return Ok(()) };
    if life.ends_at.is_some_and(|end| end <= *latest_end) {
        return Ok(());
    }
    let why = format!("It is ephemeral, and must end by {}.", moment(latest_end));
    Err(Error::invalid(field, why))
}

pub(super) fn refuse(spec: &Spec, deed: &str) -> Result<()> {
    if spec.life.ephemeral.is_none() {
        return Ok(());
    }
    Err(Error::conflict(format!("{} is ephemeral, so it cannot be {deed}.", spec.name)))
}

pub(super) fn release(at: &NamespaceContext<'_>, spec: &mut Spec) -> Plan {
    spec.life.deletes_at = Some(at.now);
    spec.grants.clear();
    Plan {
        summary: format!("Release {}: delete it and all it holds at once", spec.name),
        signed: Signed::Changes,
        warnings: Vec::new(),
        side_effects: Vec::new(),
        oversight: covered(at, spec),
    }
}
