//! Checks the params that a profile or a tenant sets over a guardrail's own.

use std::collections::BTreeSet;

use super::aside;
use crate::{
    app::{Paging, requests::Assumed},
    domain::{
        admission::{Guardrail, GuardrailParams, hostnames},
        tenancy::profile::Profile,
        values::names::{ProfileName, TenantName},
    },
    error::{Error, FieldError, Result},
    store::{self, Db},
};

/// Whose params they are.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Tenant(&'a TenantName),
    /// With the tenants that it is for.
    Profile(&'a ProfileName, &'a [TenantName]),
}

/// To be called under the lock of the profiles, so that two saves cannot claim one hostname.
pub async fn check(
    db: &mut Db,
    holder: Holder<'_>,
    params: &GuardrailParams,
    assumed: &Assumed,
) -> Result<()> {
    if params.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = params.keys().map(|name| name.as_str()).collect();
    let mut known: Vec<_> = assumed.guardrails.values().cloned().collect();
    known.extend(store::guardrails::named(db, &names).await?);
    let given = params.clone();
    aside(move || Error::unless_empty(faults(&given, &known))).await?;
    must_overlap_no_others(db, holder, params, assumed).await
}

fn faults(params: &GuardrailParams, known: &[Guardrail]) -> Vec<FieldError> {
    let mut faults = Vec::new();
    for (name, overrides) in params {
        let outcome = match known.iter().find(|guardrail| guardrail.name == *name) {
            Some(guardrail) => guardrail.spec.check_overrides(overrides),
            None => Err("There is no such guardrail.".into()),
        };
        faults.extend(
            outcome.err().map(|why| FieldError::new(format!("guardrail_params.{name}"), why)),
        );
    }
    faults
}

/// A profile that is for every tenant claims its hostnames for none of them.
async fn must_overlap_no_others(
    db: &mut Db,
    holder: Holder<'_>,
    params: &GuardrailParams,
    assumed: &Assumed,
) -> Result<()> {
    let own = hostnames::of(params);
    let (own_profile, own_tenants) = match holder {
        Holder::Tenant(name) => (None, std::slice::from_ref(name)),
        Holder::Profile(name, tenants) => (Some(name), tenants),
    };
    if own.is_empty() || own_tenants.is_empty() {
        return Ok(());
    }
    let mut tenants = store::tenants::with_params_for(db, hostnames::GUARDRAIL).await?;
    tenants.retain(|stored| !assumed.tenants.contains_key(&stored.name));
    let mut profiles = store::profiles::list(db, &Paging::all()).await?.items;
    profiles.retain(|stored| !assumed.profiles.contains_key(&stored.name));

    let mut claims = Vec::new();
    for tenant in tenants.iter().chain(assumed.tenants.values()) {
        let holders = std::slice::from_ref(&tenant.name);
        claims.push((format!("tenant {}", tenant.name), holders, &tenant.guardrail_params));
    }
    for Profile { name, spec, .. } in profiles.iter().chain(assumed.profiles.values()) {
        if Some(name) != own_profile && !spec.tenants.is_empty() {
            claims.push((format!("profile {name}"), &spec.tenants, &spec.guardrail_params));
        }
    }
    // Only what just the same tenants hold is no other's.
    claims.retain(|(_, holders, _)| {
        BTreeSet::from_iter(*holders) != BTreeSet::from_iter(own_tenants)
    });
    for (claimant, _, theirs) in claims {
        for other in hostnames::of(theirs) {
            if let Some(pattern) = own.iter().find(|pattern| hostnames::overlap(pattern, other)) {
                let field = format!("guardrail_params.{}", hostnames::GUARDRAIL);
                let why = format!("{pattern} overlaps {other}, which the {claimant} has.");
                return Err(Error::invalid(field, why));
            }
        }
    }
    Ok(())
}
