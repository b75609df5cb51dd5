//! Each managed Namespace as its latest revision has it. A revision never changes, so it is read
//! only once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use serde_json::Value;
use uuid::Uuid;

use crate::{
    domain::{
        DateTime,
        bundles::name_of,
        values::{labels, names::ClusterName},
    },
    error::Result,
    store::{self, Db},
};

type Editions = HashMap<(Uuid, DateTime), Arc<Value>>;

#[derive(Default)]
pub struct Roster(Mutex<HashMap<ClusterName, Arc<Editions>>>);

impl Roster {
    pub async fn of(&self, db: &mut Db, cluster: &ClusterName) -> Result<Vec<Arc<Value>>> {
        let all = || self.0.lock().expect("no holder panics");
        let known = all().get(cluster).cloned().unwrap_or_default();
        let (mut current, mut missing) = (Editions::with_capacity(known.len()), Vec::new());
        for edition in store::guardrails::editions(db, cluster).await? {
            match known.get(&edition) {
                Some(namespace) => drop(current.insert(edition, namespace.clone())),
                None => missing.push(edition.0),
            }
        }
        for ids in missing.chunks(500) {
            for (id, revised_at, mut namespace) in
                store::guardrails::latest_namespaces(db, ids).await?
            {
                namespace["metadata"]["labels"][labels::NAME] =
                    name_of(&namespace).to_owned().into();
                current.insert((id, revised_at), namespace.into());
            }
        }
        let namespaces = current.values().cloned().collect();
        all().insert(cluster.clone(), current.into());
        Ok(namespaces)
    }
}
