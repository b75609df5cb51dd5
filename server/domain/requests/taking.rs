//! Who may take a profile. Every kind of request passes here, however it gets a namespace there.

use super::{plan::Oversight, situation::NamespaceContext};
use crate::{
    domain::{
        bundles::Spec,
        listed,
        tenancy::privileges::{CopySource, StandingGrant},
    },
    error::{Error, Result},
};

/// `before` is none for a namespace that is not managed yet.
pub(super) fn check(
    at: &NamespaceContext<'_>,
    before: Option<&Spec>,
    after: &Spec,
) -> Result<Option<Oversight>> {
    // What one tenant was given is new to the next.
    let before = before.filter(|before| before.tenant == after.tenant);
    let held = before.map(privileges).unwrap_or_default();
    let mut gained = privileges(after);
    gained.retain(|privilege| !held.contains(privilege));
    if gained.is_empty() && before.is_some_and(|before| before.profile == after.profile) {
        return Ok(None);
    }

    let name = &after.profile.name;
    let latest = if at.profile.name == *name { &at.profile.spec } else { &after.profile.spec };
    if !latest.is_open_to(&after.tenant) {
        let why = format!("The profile {name} is not for the tenant {}.", after.tenant);
        return Err(Error::invalid("profile", why));
    }
    let why = if latest.tenants.is_empty() {
        format!("The profile {name} names no tenants, and brings")
    } else {
        // The admin who named the tenant gave it what the latest revision has, and no more.
        let given = in_words(&latest.copies, &latest.grants);
        gained.retain(|privilege| !given.contains(privilege));
        format!("An earlier revision of the profile {name} brings")
    };
    if gained.is_empty() {
        return Ok(None);
    }
    Ok(Some(Oversight::Admin(format!("{why} {}. So it takes an admin.", listed(gained)))))
}

fn privileges(spec: &Spec) -> Vec<String> {
    in_words(spec.copies(), spec.standing_grants())
}

fn in_words(copies: &[CopySource], grants: &[StandingGrant]) -> Vec<String> {
    let copies = copies.iter().map(|source| format!("a copy of the {source}"));
    copies
        .chain(grants.iter().map(|it| format!("the role {} for {}", it.role, it.subject)))
        .collect()
}
