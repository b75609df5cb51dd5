//! What one cluster's namespaces need installed, from stored revisions alone.

use serde_json::Value;

use crate::{
    domain::{
        admission::{
            self, Guardrail, Status,
            install::{self, Exempt, Uses},
        },
        clusters::Cluster,
        labels,
    },
    error::Result,
    store::{self, Db},
};

pub struct Need {
    pub cluster: Cluster,
    pub status: Status,
    /// Of every revision that the cluster may hold, oldest first.
    pub namespaces: Vec<Value>,
    pub uses: Uses,
    /// Those in `uses`.
    pub guardrails: Vec<Guardrail>,
    admins: Vec<Value>,
}

impl Need {
    pub(crate) async fn of(db: &mut Db, cluster: Cluster) -> Result<Self> {
        let (namespaces, mut uses) = (store::guardrails::namespaces(db, &cluster.name).await?, Uses::new());
        for (name, enforcement) in namespaces.iter().flat_map(admission::chosen) {
            uses.entry(name.into()).or_default().insert(enforcement);
        }
        Ok(Self {
            guardrails: store::guardrails::named(db, &uses.keys().map(String::as_str).collect::<Vec<_>>()).await?,
            status: store::guardrails::status(db, &cluster.name).await?,
            admins: store::guardrails::cluster_admins(db, &cluster.name).await?,
            cluster,
            namespaces,
            uses,
        })
    }

    pub fn pod_defaults(&self) -> bool {
        self.namespaces.iter().any(has_pod_defaults)
    }

    /// Each guardrail with its policy and bindings.
    pub fn policies(&self) -> Vec<(&Guardrail, Vec<Value>)> {
        let exempt = Exempt::with(self.status.account.as_deref(), &self.admins);
        let objects = |it: &Guardrail| install::policy(&self.cluster.id, it, &self.uses[it.name.as_str()], &exempt);
        self.guardrails.iter().map(|guardrail| (guardrail, objects(guardrail))).collect()
    }

    /// Whether a Namespace needs nothing beyond this.
    pub fn includes(&self, namespace: &Value) -> bool {
        let used = |(name, enforcement)| self.uses.get(name).is_some_and(|actions| actions.contains(&enforcement));
        admission::chosen(namespace).all(used) && (!has_pod_defaults(namespace) || self.pod_defaults())
    }
}

fn has_pod_defaults(namespace: &Value) -> bool {
    namespace["metadata"]["labels"][labels::POD_DEFAULTS].is_string()
}
