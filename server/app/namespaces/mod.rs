//! Managed namespaces: reading them, downloads, and the changes that need no request.

mod direct;
mod downloads;
mod drift;
mod links;
mod overdue;
mod read;
mod surroundings;
mod time;

pub use direct::{Protection, end_exception, protect, restore, revoke, revoke_operator};
pub(super) use direct::{amend, follow_team};
pub use downloads::{
    AccountToken, NewAccountToken, account_token, bundle, kubeconfig, whole_kubeconfig,
};
pub use drift::{Pause, pause, repairs};
pub(super) use links::end_references;
pub(crate) use overdue::{overdue, overdue_by_cluster};
pub(crate) use read::{Departure, departure, glance};
pub use read::{
    GrantView, GuardrailView, NamespaceState, NamespaceSummary, NamespaceView, RevisionView, get,
    granted, history, labels, list, revision, survey,
};
use serde_json::json;
pub(crate) use surroundings::{NamespaceReport, Network, ProvidedView, report};
pub(super) use time::pass_time;

pub(crate) use crate::store::access_review::overdue::{OverdueOnCluster, OverdueRight};
pub use crate::store::{drift::Repair, namespaces::NamespaceFilter, revisions::RevisionSummary};
use crate::{
    access::Scope,
    domain::{
        notices::notice::{Notice, Topic},
        people::subject::Hat,
        values::names::{ClusterName, NamespaceName, page_of},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Namespace},
};

/// A namespace as a route names it.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Address {
    pub cluster: ClusterName,
    pub namespace: NamespaceName,
}

impl Address {
    /// From `cluster/name`, as a form offers it.
    pub fn read(label: &str) -> Option<Self> {
        let (cluster, namespace) = label.split_once('/')?;
        Some(Self { cluster: cluster.parse().ok()?, namespace: namespace.parse().ok()? })
    }

    pub fn path(&self) -> String {
        page_of(&self.cluster, &self.namespace)
    }
}

pub(super) async fn find(db: &mut Db, scope: &Scope, at: &Address) -> Result<Namespace> {
    store::namespaces::get(db, scope, &at.cluster, &at.namespace)
        .await?
        .ok_or(Error::NotFound("namespace"))
}

/// Tells the tenant's owners, and those in `also`.
pub(super) async fn tell(
    db: &mut Db,
    namespace: &Namespace,
    topic: Topic,
    title: String,
    text: &str,
    also: Vec<Hat>,
) -> Result<()> {
    let notice = Notice {
        topic,
        tenant: namespace.tenant.clone(),
        title,
        text: text.into(),
        path: namespace.path(),
        data: json!({"cluster": namespace.cluster, "namespace": namespace.name}),
        audience: [vec![Hat::owner(&namespace.tenant)], also].concat(),
        except: Vec::new(),
    };
    Ok(store::notices::queue(db, &notice).await?)
}
