//! What one cluster's namespaces need installed, from stored revisions alone.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use crate::{
    app::App,
    domain::{
        admission::{
            self, Guardrail, Route, Status,
            install::{self, Exempt, Uses},
        },
        clusters::Cluster,
        values::labels,
    },
    error::Result,
    store,
};

pub struct Need {
    pub cluster: Cluster,
    pub status: Status,
    /// As their latest revisions have them.
    pub namespaces: Vec<Arc<Value>>,
    /// This and the next also count the earlier revisions that the cluster may hold.
    pub uses: Uses,
    pub pod_defaults: bool,
    /// Those in `uses`.
    pub guardrails: Vec<Guardrail>,
    admins: Vec<Value>,
}

impl Need {
    pub(crate) async fn of(app: &App, cluster: Cluster) -> Result<Self> {
        let db = &mut *app.db().await?;
        let namespaces = app.roster.of(db, &cluster.name).await?;
        let earlier = store::guardrails::earlier_namespaces(db, &cluster.name).await?;
        let held = || namespaces.iter().map(Arc::as_ref).chain(&earlier);
        let mut uses = Uses::new();
        for (name, enforcement) in held().flat_map(admission::chosen).collect::<BTreeSet<_>>() {
            uses.entry(name.into()).or_default().insert(enforcement);
        }
        let pod_defaults = held().any(has_pod_defaults);
        Ok(Self {
            guardrails: store::guardrails::named(
                db,
                &uses.keys().map(String::as_str).collect::<Vec<_>>(),
            )
            .await?,
            status: store::guardrails::status(db, &cluster.name).await?,
            admins: store::guardrails::cluster_admins(db, &cluster.name).await?,
            cluster,
            namespaces,
            uses,
            pod_defaults,
        })
    }

    /// Each guardrail with its policy and bindings.
    pub fn policies(&self) -> Vec<(&Guardrail, Vec<Value>)> {
        let exempt = Exempt::with(self.status.account.as_deref(), &self.admins);
        let objects = |it: &Guardrail| {
            install::policy(&self.cluster.id, it, &self.uses[it.name.as_str()], &exempt)
        };
        self.guardrails.iter().map(|guardrail| (guardrail, objects(guardrail))).collect()
    }

    /// Whether a Namespace needs nothing beyond this.
    pub fn includes(&self, namespace: &Value) -> bool {
        let used = |(name, enforcement)| {
            self.uses.get(name).is_some_and(|actions| actions.contains(&enforcement))
        };
        admission::chosen(namespace).all(used)
            && (!has_pod_defaults(namespace) || self.pod_defaults)
    }

    /// Whether the cluster sends the webhooks any review about this Namespace.
    pub fn asks_about(&self, namespace: &Value) -> bool {
        Route::of(&self.cluster.capabilities) == Route::Webhook || has_pod_defaults(namespace)
    }
}

fn has_pod_defaults(namespace: &Value) -> bool {
    namespace["metadata"]["labels"][labels::POD_DEFAULTS].is_string()
}
