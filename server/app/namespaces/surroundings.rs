//! A namespace with what its profile provides, and with who can reach it.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Address, NamespaceView, find, read};
use crate::{
    access::Caller,
    app::App,
    domain::{
        bundles::{Provided, Revision},
        network::{Connection, Reach},
        values::names::NamespaceName,
    },
    error::Result,
    store::{self, Db, namespaces::Namespace},
};

const MOST_POLICIES: usize = 500;

#[derive(Debug, Serialize, ToSchema)]
pub struct NamespaceReport {
    #[serde(flatten)]
    pub view: NamespaceView,
    pub provided: Vec<ProvidedView>,
    /// Those from it and those to it.
    pub connections: Vec<Connection>,
    pub network: Network,
}

/// An object or a copy that comes with its profile.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProvidedView {
    pub kind: String,
    pub name: String,
    /// For a copy: the namespace of its source.
    pub source: Option<NamespaceName>,
    /// Why the cluster does not have it as it should be.
    pub problem: Option<String>,
}

/// What its NetworkPolicies add up to, as the cluster last reported them.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetworkReach)]
pub struct Network {
    pub inward: Reach,
    pub outward: Reach,
    /// It has more than 500 policies, and only those are counted.
    pub partial: bool,
}

pub async fn report(app: &App, caller: &Caller, at: &Address) -> Result<NamespaceReport> {
    let db = &mut *app.db().await?;
    let namespace = find(db, caller.scope(), at).await?;
    let mut current = store::revisions::current(db, &namespace).await?;
    Ok(NamespaceReport {
        provided: provided(db, &namespace).await?,
        network: network(db, &namespace, &current).await?,
        connections: std::mem::take(&mut current.spec.connections),
        view: read::view(db, namespace, current.spec).await?,
    })
}

async fn provided(db: &mut Db, namespace: &Namespace) -> Result<Vec<ProvidedView>> {
    let mut held = store::provided::of(db, namespace).await?;
    let mut views = Vec::new();
    for (key, Provided { kind, name, source, .. }) in held.provided {
        views.push(ProvidedView { kind, name, source, problem: held.gaps.remove(&key) });
    }
    Ok(views)
}

async fn network(db: &mut Db, namespace: &Namespace, current: &Revision) -> Result<Network> {
    let mut policies = store::seen::policies_in(db, namespace, MOST_POLICIES as i64 + 1).await?;
    let partial = policies.len() > MOST_POLICIES;
    policies.truncate(MOST_POLICIES);
    let is_managed = |name: &str| current.bundle.get(&format!("NetworkPolicy/{name}")).is_some();
    Ok(Network {
        inward: Reach::inward(&policies, is_managed),
        outward: Reach::outward(&policies, is_managed),
        partial,
    })
}
