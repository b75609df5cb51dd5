//! Each managed Namespace as its latest revision has it. A revision never changes, so it is read
//! only once.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use serde_json::Value;
use uuid::Uuid;

use crate::{
    domain::{
        DateTime,
        admission::params,
        bundles::name_of,
        values::{labels, names::ClusterName},
    },
    error::Result,
    store::{self, Db},
};

const READ_AT_ONCE: usize = 100;

type Editions = HashMap<(Uuid, DateTime), Arc<Value>>;

#[derive(Default)]
pub struct Roster {
    /// Namespaces that choose alike share one value.
    choices: Cache,
    /// Only of the clusters that send reviews, since each takes about 3 kB.
    namespaces: Cache,
}

impl Roster {
    /// Each different choice of guardrails, as a Namespace that has nothing else.
    pub async fn choices(&self, db: &mut Db, cluster: &ClusterName) -> Result<Vec<Arc<Value>>> {
        let mut known: HashSet<_> = different(&self.choices.of(cluster)).into_iter().collect();
        let shared = |namespace: Value| {
            let choice = Arc::new(params::choice_in(&namespace));
            let choice = known.get(&choice).cloned().unwrap_or(choice);
            known.insert(choice.clone());
            choice
        };
        let current = self.choices.refresh(db, cluster, shared).await?;
        Ok(different(&current))
    }

    pub async fn namespaces(&self, db: &mut Db, cluster: &ClusterName) -> Result<Vec<Arc<Value>>> {
        let as_stored = |mut namespace: Value| {
            namespace["metadata"]["labels"][labels::NAME] = name_of(&namespace).to_owned().into();
            Arc::new(namespace)
        };
        let current = self.namespaces.refresh(db, cluster, as_stored).await?;
        Ok(current.values().cloned().collect())
    }
}

fn different(editions: &Editions) -> Vec<Arc<Value>> {
    let by_address: HashMap<_, _> = editions.values().map(|it| (Arc::as_ptr(it), it)).collect();
    by_address.into_values().cloned().collect()
}

#[derive(Default)]
struct Cache(Mutex<HashMap<ClusterName, Arc<Editions>>>);

impl Cache {
    fn of(&self, cluster: &ClusterName) -> Arc<Editions> {
        self.0.lock().expect("no holder panics").get(cluster).cloned().unwrap_or_default()
    }

    /// Reads the revisions that are new, and keeps what `kept` makes of their Namespaces.
    async fn refresh(
        &self,
        db: &mut Db,
        cluster: &ClusterName,
        mut kept: impl FnMut(Value) -> Arc<Value>,
    ) -> Result<Arc<Editions>> {
        let known = self.of(cluster);
        let (mut current, mut missing) = (Editions::with_capacity(known.len()), Vec::new());
        for edition in store::guardrails::editions(db, cluster).await? {
            match known.get(&edition) {
                Some(namespace) => drop(current.insert(edition, namespace.clone())),
                None => missing.push(edition.0),
            }
        }
        for ids in missing.chunks(READ_AT_ONCE) {
            for (id, revised_at, namespace) in store::guardrails::latest_namespaces(db, ids).await?
            {
                current.insert((id, revised_at), kept(namespace));
            }
        }
        let current = Arc::new(current);
        self.0.lock().expect("no holder panics").insert(cluster.clone(), current.clone());
        Ok(current)
    }
}
