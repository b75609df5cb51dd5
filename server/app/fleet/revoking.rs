//! The access that ends when a cluster is removed, since nothing could end it afterwards.

use std::collections::BTreeSet;

use crate::{
    cluster::{Client, Fault, Kind},
    domain::{
        bundles::{BundleKey, Grant},
        values::{labels, names::ClusterName},
    },
    error::Result,
    store::{self, Db},
};

pub(super) struct Ending {
    key: BundleKey,
    /// Empty at cluster scope.
    namespace: String,
    uid: Option<String>,
}

/// The objects of timed and cluster-wide grants and of timed connections, and the bindings that
/// have left a bundle and may still be on the cluster. Bindings come first.
pub(super) async fn endings(db: &mut Db, cluster: &ClusterName) -> Result<Vec<Ending>> {
    let mut endings = Vec::new();
    for record in store::namespaces::on_cluster(db, cluster).await? {
        let current = store::revisions::current(db, &record).await?;
        let mut lasting = current.spec.clone();
        lasting.revoke(ends_with_cluster);
        lasting.disconnect(|connection| connection.ends_at.is_some());
        let lasting = current.bundle.revised(&current.spec, &lasting);
        let written: BTreeSet<_> = record.uids.keys().chain(current.bundle.keys()).collect();
        for text in written.into_iter().filter(|key| lasting.get(key).is_none()) {
            let Some(key) = BundleKey::parse(text) else { continue };
            let outside = key.kind.outlives_namespace();
            if outside || key.grants_access() {
                let namespace = if outside { String::new() } else { record.name.to_string() };
                endings.push(Ending { key, namespace, uid: record.uids.get(text).cloned() });
            }
        }
    }
    endings.sort_by_key(|ending| !ending.key.grants_access());
    Ok(endings)
}

fn ends_with_cluster(grant: &Grant) -> bool {
    let cluster_wide = grant.extra.as_ref().is_some_and(|extra| extra.cluster_wide);
    cluster_wide || grant.ends_at.is_some()
}

pub(super) async fn revoke(client: &Client, endings: &[Ending]) -> Result<(), Fault> {
    for Ending { key, namespace, uid } in endings {
        let collection = client.collection_of(Kind::in_bundle(key.kind), namespace);
        let Some(live) = collection.get(&key.name).await? else { continue };
        let recorded = uid.as_ref().is_some_and(|uid| live["metadata"]["uid"] == *uid);
        if recorded || live["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER {
            collection.unbind(&live).await?;
        }
    }
    Ok(())
}
