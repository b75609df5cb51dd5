//! Container defaults that fit a quota, so that a plain pod is admitted under it.

use crate::domain::{
    quota::{
        quantity::Quantity,
        resources::{COMPUTE, Resources},
    },
    tenancy::profile::ProfileSpec,
};

#[derive(Debug, Default)]
pub struct Limits {
    pub requests: Resources,
    pub limits: Resources,
    pub max: Resources,
}

/// The request and limit for a resource that the quota counts and the profile has no default for.
fn fallback(resource: &str) -> (Quantity, Quantity) {
    match resource {
        "cpu" => (Quantity::millis(100), Quantity::millis(500)),
        _ => (Quantity::mebibytes(128), Quantity::mebibytes(512)),
    }
}

pub fn fitted(profile: &ProfileSpec, quota: &Resources) -> Limits {
    let mut fitted = Limits { max: profile.max_limits.clone(), ..Limits::default() };
    for resource in COMPUTE {
        let [request_cap, limit_cap] =
            ["requests", "limits"].map(|side| quota.get(&format!("{side}.{resource}")));
        let (least_request, least_limit) = fallback(resource);
        let max = profile.max_limits.get(resource);
        // A zero cap refuses every pod by design. A zero default would instead make them free.
        let within = |amount: Quantity, caps: [Option<&Quantity>; 2]| {
            caps.into_iter()
                .flatten()
                .filter(|cap| !cap.is_zero())
                .fold(amount, |amount, cap| amount.min(*cap))
        };
        // Kubernetes fills in a missing default limit from the maximum, and a missing default
        // request from the limit.
        let limit = profile
            .default_limits
            .get(resource)
            .copied()
            .or(limit_cap.or(max).map(|_| least_limit));
        let limit = limit.map(|limit| within(limit, [limit_cap, max]));
        let request = profile.default_requests.get(resource).copied();
        let request =
            request.or((request_cap.is_some() || limit.is_some()).then_some(least_request));
        let request = request.map(|request| within(request, [request_cap, limit.as_ref()]));
        fitted.limits.extend(limit.map(|limit| (resource.to_owned(), limit)));
        fitted.requests.extend(request.map(|request| (resource.to_owned(), request)));
    }
    fitted
}
