//! The sets of requests that a change can affect.

use crate::{
    domain::{requests::Target, values::names::TenantName},
    store::{namespaces::Namespace, requests::RequestFilter},
};

/// The requests of its tenant about one namespace.
pub fn about(namespace: &Namespace) -> RequestFilter {
    RequestFilter {
        tenant: Some(namespace.tenant.clone()),
        cluster: Some(namespace.cluster.clone()),
        namespace: Some(namespace.name.clone()),
        ..RequestFilter::default()
    }
}

/// The requests that install or remove operators, by the tenant that REST shows for them.
pub fn installs() -> RequestFilter {
    RequestFilter { tenant: Some(TenantName::platform()), ..RequestFilter::default() }
}

/// The requests about the same namespace, whoever's they are, or the same tenant or cluster.
pub fn neighbours(target: Target<'_>) -> RequestFilter {
    let all = RequestFilter::default();
    match target {
        Target::Namespace(place, _) => RequestFilter {
            cluster: Some(place.cluster.clone()),
            namespace: Some(place.namespace.clone()),
            ..all
        },
        Target::Tenant(name, _) => RequestFilter { tenant: Some(name.clone()), ..all },
        Target::Cluster(name, _) => RequestFilter { cluster: Some(name.clone()), ..all },
    }
}
