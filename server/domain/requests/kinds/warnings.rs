//! Warnings that several kinds of request give.

use super::prelude::*;
use crate::domain::{clipped, listed, tenancy::tenant::Tenant};

const LONGEST_LIST: usize = 2000;

/// For a namespace whose guardrails its cluster would not enforce.
pub(super) fn unguarded(at: &NamespaceContext<'_>, spec: &Spec) -> Vec<String> {
    let Some(why) = &at.unguarded else { return Vec::new() };
    if spec.guardrails().is_empty() {
        return Vec::new();
    }
    let cluster = &at.cluster.name;
    let mut warnings = vec![format!("Cluster {cluster} enforces no guardrail. {why}")];
    if spec.has(Control::PodSecurity) && !at.cluster.capabilities.pod_security {
        warnings.push(format!(
            "Cluster {cluster} ignores Pod Security labels: it admits privileged pods."
        ));
    }
    warnings
}

/// What runs in the namespace, and the profile would refuse to start again.
pub(super) fn refused_on_restart(at: &NamespaceContext<'_>) -> Option<String> {
    let refused = &at.survey?.refused;
    if refused.is_empty() {
        return None;
    }
    let refused = clipped(&refused.join("; "), LONGEST_LIST);
    Some(format!(
        "These go on running, but the profile would refuse to start them again: {refused}."
    ))
}

/// Leasehold ends only its own grants, so whoever made a binding by hand keeps a way in.
pub(super) fn surviving_bindings(at: &NamespaceContext<'_>) -> Option<String> {
    let bindings = &at.findings.foreign_bindings;
    if bindings.is_empty() {
        return None;
    }
    let named = clipped(&listed(bindings), LONGEST_LIST);
    Some(format!("Bindings that Leasehold did not make stay: {named}."))
}

/// For a namespace that leaves its tenant.
pub(super) fn referrers_lose_it(at: &NamespaceContext<'_>) -> Option<SideEffect> {
    let referrers = clipped(&listed(&at.findings.referrers), LONGEST_LIST);
    (!referrers.is_empty()).then(|| SideEffect::Described(format!("These end: {referrers}.")))
}

/// For a namespace that gets an ephemeral profile after its creation.
pub(super) fn stays_lasting(spec: &Spec) -> Option<String> {
    let is_lasting = spec.profile.spec.ephemeral.is_some() && spec.life.ephemeral.is_none();
    let name = &spec.name;
    is_lasting.then(|| format!("Only new namespaces are ephemeral, so {name} is not made so."))
}

/// For a request that lets people write to a namespace. Without a quota they can take the
/// cluster's capacity, and without Pod Security its nodes.
pub(super) fn opens_unprotected(spec: &Spec) -> Option<Oversight> {
    let lacking = match (spec.has(Control::Quota), spec.has(Control::PodSecurity)) {
        (true, true) => return None,
        (true, false) => "no Pod Security",
        (false, true) => "no quota",
        (false, false) => "no quota and no Pod Security",
    };
    Some(Oversight::Admin(format!(
        "This opens {} while Leasehold enforces {lacking} there, so it takes an admin.",
        spec.name
    )))
}

pub(in crate::domain::requests) fn uncapped_warning(tenant: &Tenant) -> Option<String> {
    let warning = "The tenant would have no budget, so nothing caps its total.";
    tenant.budget.is_empty().then(|| warning.into())
}
