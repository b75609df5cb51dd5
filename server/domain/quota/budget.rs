//! What a tenant's namespaces are charged, and whether a change fits its budget.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    domain::quota::{
        quantity::Quantity,
        resources::{self, NAMESPACES, Resources, amount},
    },
    error::{Error, FieldError, Result},
};

/// A ResourceQuota as the cluster last reported it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeenQuota {
    pub hard: Resources,
    pub used: Resources,
}

/// The tightest cap and the highest use among a namespace's quotas.
pub fn combined(quotas: &[SeenQuota]) -> SeenQuota {
    let mut all = SeenQuota::default();
    for quota in quotas {
        all.used = resources::largest(&all.used, &quota.used);
        for (key, hard) in &quota.hard {
            all.hard.entry(key.clone()).and_modify(|cap| *cap = *hard.min(cap)).or_insert(*hard);
        }
    }
    all
}

/// The largest of a namespace's approved quota, its applied quota and its use: a smaller quota
/// evicts nothing.
///
/// `held` is the largest quota approved since the last one that was applied.
pub fn charge(held: &Resources, seen: &[SeenQuota]) -> Resources {
    let seen = combined(seen);
    let mut charge = resources::largest(&resources::largest(held, &seen.hard), &seen.used);
    charge.insert(NAMESPACES.into(), Quantity::units(1));
    charge
}

/// One resource: how much of its cap is taken.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Meter {
    pub resource: String,
    pub limit: Quantity,
    pub used: Quantity,
    pub left: Quantity,
    pub over: bool,
}

impl Meter {
    /// The share taken, from 0 to 100.
    pub fn percent(&self) -> u32 {
        if self.used.is_zero() {
            0
        } else {
            (self.used.as_f64() / self.limit.as_f64() * 100.0).min(100.0) as u32
        }
    }
}

pub fn meters(limits: &Resources, used: &Resources) -> Vec<Meter> {
    let meter = |(resource, limit): (&String, &Quantity)| {
        let used = amount(used, resource);
        Meter {
            resource: resource.clone(),
            limit: *limit,
            used,
            left: limit.minus(used),
            over: used > *limit,
        }
    };
    limits.iter().map(meter).collect()
}

/// What a tenant is charged once one of its namespaces goes from the charge `before` to at least
/// `wanted`.
pub fn after(charged: &Resources, before: &Resources, wanted: &Resources) -> Resources {
    let mut total = charged.clone();
    let increases =
        wanted.iter().map(|(key, quantity)| (key.clone(), quantity.minus(amount(before, key))));
    resources::add(&mut total, &increases.collect());
    total
}

/// Refuses each increase that ends past the budget. A tenant that is already over may still do
/// everything else.
pub fn check(budget: &Resources, charged: &Resources, after: &Resources) -> Result<()> {
    let fault = |meter: Meter| {
        let Meter { resource, limit, left, .. } = meter;
        let more = amount(after, &resource).minus(meter.used);
        if more <= left {
            None
        } else if resource == NAMESPACES {
            let message =
                format!("The budget allows {limit} namespaces, and the tenant has {}.", meter.used);
            Some(FieldError::new(
                "namespace",
                format!("{message} Release one, or request more budget."),
            ))
        } else {
            let left = left.beside(limit);
            let message = format!(
                "This needs {more} more {resource}, but the budget has {left} of {limit} left."
            );
            Some(FieldError::new(
                format!("quota.{resource}"),
                format!("{message} Ask for less, or request more budget."),
            ))
        }
    };
    Error::unless_empty(meters(budget, charged).into_iter().filter_map(fault).collect())
}

/// The cap for a budgeted resource that neither profile nor request names: none of it, unless a
/// plain pod needs some.
pub fn starter(resource: &str, budget: Quantity) -> Quantity {
    let enough = match resource.trim_start_matches("count/") {
        "pods" | "secrets" | "configmaps" | "serviceaccounts" | "deployments.apps"
        | "replicasets.apps" => Quantity::units(5),
        "resourcequotas" | "limitranges" | "requests.cpu" => Quantity::units(1),
        "limits.cpu" => Quantity::units(2),
        "requests.memory"
        | "limits.memory"
        | "requests.ephemeral-storage"
        | "limits.ephemeral-storage" => Quantity::mebibytes(2048),
        _ => Quantity::ZERO,
    };
    enough.min(budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cpu(amount: i64) -> Resources {
        [("requests.cpu".to_owned(), Quantity::units(amount))].into()
    }

    #[test]
    fn a_namespace_is_charged_its_use_when_its_quota_is_smaller() {
        let charged = charge(&cpu(1), &[SeenQuota { hard: cpu(1), used: cpu(3) }]);
        assert_eq!(resources::in_words(&charged), "namespaces 1, requests.cpu 3");
    }

    #[test]
    fn a_tenant_that_is_over_may_shrink_but_not_grow() {
        let (budget, charged) = (cpu(4), cpu(6));
        assert!(check(&budget, &charged, &after(&charged, &cpu(3), &cpu(2))).is_ok());
        let refusal = check(&budget, &charged, &after(&charged, &cpu(3), &cpu(4))).unwrap_err();
        assert!(
            refusal
                .to_string()
                .contains("needs 1 more requests.cpu, but the budget has 0 of 4 left"),
            "{refusal}"
        );
    }
}
