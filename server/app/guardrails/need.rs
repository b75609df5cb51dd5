//! What one cluster's namespaces need installed, from stored revisions alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use crate::{
    app::App,
    domain::{
        admission::{
            self, Guardrail, Route, Status,
            install::{self, Exempt, Uses},
            naming,
            params::{self, Variants},
        },
        clusters::Cluster,
        values::labels,
    },
    error::Result,
    store::{self, Db},
};

pub struct Need {
    pub cluster: Cluster,
    pub status: Status,
    /// As their latest revisions have them, or else only each different choice of guardrails.
    pub namespaces: Vec<Arc<Value>>,
    /// This and the next also count the earlier revisions that the cluster may hold.
    pub uses: Uses,
    pub pod_defaults: bool,
    /// Those in `uses`.
    pub guardrails: Vec<Guardrail>,
    /// By guardrail.
    variants: BTreeMap<String, Variants>,
    admins: Vec<Value>,
}

impl Need {
    pub(crate) async fn of(app: &App, cluster: Cluster) -> Result<Self> {
        let db = &mut *app.db().await?;
        let choices = app.roster.choices(db, &cluster.name).await?;
        Self::among(db, cluster, choices).await
    }

    /// The same, with each Namespace whole.
    pub(super) async fn with_namespaces(app: &App, cluster: Cluster) -> Result<Self> {
        let db = &mut *app.db().await?;
        let namespaces = app.roster.namespaces(db, &cluster.name).await?;
        Self::among(db, cluster, namespaces).await
    }

    async fn among(db: &mut Db, cluster: Cluster, namespaces: Vec<Arc<Value>>) -> Result<Self> {
        let earlier = store::guardrails::earlier_namespaces(db, &cluster.name).await?;
        let held = || namespaces.iter().map(Arc::as_ref).chain(&earlier);
        let mut uses = Uses::new();
        for (name, enforcement) in held().flat_map(admission::chosen).collect::<BTreeSet<_>>() {
            uses.entry(name.into()).or_default().insert(enforcement);
        }
        let pod_defaults = held().any(has_pod_defaults);
        let variants = params::variants(held());
        let mut admins = store::guardrails::cluster_admins(db, &cluster.name).await?;
        admins.extend(cluster.settings.platform_admins.iter().map(|admin| json!(admin)));
        Ok(Self {
            guardrails: store::guardrails::named(
                db,
                &uses.keys().map(String::as_str).collect::<Vec<_>>(),
            )
            .await?,
            status: store::guardrails::status(db, &cluster.name).await?,
            admins,
            cluster,
            namespaces,
            uses,
            pod_defaults,
            variants,
        })
    }

    /// Each guardrail with its policies and bindings. Its own policy comes first.
    pub fn policies(&self) -> Vec<(&Guardrail, Vec<Value>)> {
        self.policies_but(&BTreeSet::new())
    }

    /// The namespaces of a variant whose policy is among `refused` get the guardrail's own params.
    pub(crate) fn policies_but(&self, refused: &BTreeSet<String>) -> Vec<(&Guardrail, Vec<Value>)> {
        let site = &self.cluster.id;
        let provider =
            self.status.provider.iter().map(|name| json!({"kind": "User", "name": name}));
        let admins: Vec<_> = self.admins.iter().cloned().chain(provider).collect();
        let exempt = Exempt::with(self.status.account.as_deref(), &admins);
        let objects = |guardrail: &Guardrail| {
            let name = guardrail.name.as_str();
            let mut variants = self.variants.get(name).cloned().unwrap_or_default();
            variants.retain(|hash, _| !refused.contains(&naming::variant(site, name, hash)));
            let installed = guardrail.installed_on(self.cluster.capabilities.minor());
            install::policy_with_variants(site, &installed, &self.uses[name], &variants, &exempt)
        };
        self.guardrails.iter().map(|guardrail| (guardrail, objects(guardrail))).collect()
    }

    /// Whether a Namespace needs nothing beyond this.
    pub fn includes(&self, namespace: &Value) -> bool {
        let used = |(name, enforcement)| {
            let actions = match params::overrides_in(namespace, name) {
                Some((hash, _)) => {
                    let variant = self.variants.get(name).and_then(|all| all.get(&hash));
                    variant.map(|variant| &variant.actions)
                }
                None => self.uses.get(name),
            };
            actions.is_some_and(|actions| actions.contains(&enforcement))
        };
        admission::chosen(namespace).all(used)
            && (!has_pod_defaults(namespace) || self.pod_defaults)
    }

    /// Whether the cluster sends the webhooks any review about this Namespace.
    pub fn asks_about(&self, namespace: &Value) -> bool {
        Route::of(&self.cluster.capabilities) == Route::Webhook || has_pod_defaults(namespace)
    }

    /// Whether it sends them any review at all. An upgraded cluster does until its webhook is gone.
    pub(super) fn asks_at_all(&self) -> bool {
        Route::of(&self.cluster.capabilities) == Route::Webhook
            || self.pod_defaults
            || self.status.written.keys().any(|key| key.starts_with(install::VALIDATING))
    }
}

fn has_pod_defaults(namespace: &Value) -> bool {
    namespace["metadata"]["labels"][labels::POD_DEFAULTS].is_string()
}
