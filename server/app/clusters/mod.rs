//! Registers clusters, and keeps their settings.

mod credentials;
pub(crate) mod names;

use std::collections::BTreeSet;

pub use credentials::account_kubeconfig;
use credentials::{Reached, credential, reach};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Page, Paging, requests};
use crate::{
    access::{Caller, Scope},
    domain::{
        admission::WebhookSettings,
        clusters::{Cluster, ClusterSettings, SharedResource, SignIn},
        formats::input,
        listed,
        network::Cidr,
        people::subject::Subject,
        values::{
            labels::Labels,
            names::{ClusterName, Line, NamespaceName, TenantName},
        },
    },
    error::{Error, Result},
    store::{self, Db, audit, requests::RequestFilter},
};

pub(super) const NO_GATEWAY: &str =
    "The server was started without LEASEHOLD_GATEWAY_LISTEN, so it has no gateway.";

/// What is left out stays as it is, or starts empty.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClusterInput {
    /// Required to register, and never changed.
    pub name: Option<ClusterName>,
    /// This or `context` is required to register. Its current context is checked live and stored
    /// encrypted.
    #[schema(value_type = Option<String>)]
    pub kubeconfig: Option<SecretString>,
    /// A context of the kubeconfig in the server's own settings.
    pub context: Option<String>,
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub labels: Option<Labels>,
    pub user_prefix: Option<String>,
    pub group_prefix: Option<String>,
    /// The claim from which the identity provider sets a person's name here, after `user_prefix`.
    #[serde(default, deserialize_with = "super::nullable")]
    pub user_claim: Option<Option<Line>>,
    pub platform_namespaces: Option<Vec<NamespaceName>>,
    /// Addresses, such as those of load balancers and nodes, that may reach every tenant.
    pub platform_cidrs: Option<Vec<Cidr>>,
    /// Users and groups, by their whole names in the cluster, who administer it without a binding to
    /// `cluster-admin`.
    pub platform_admins: Option<Vec<Subject>>,
    /// The tenants that may get namespaces here. Empty lets in every tenant.
    pub tenants: Option<Vec<TenantName>>,
    pub sign_in: Option<SignIn>,
    pub webhooks: Option<WebhookSettings>,
    /// Lets its people in through the gateway. Leasehold's account then needs `impersonate` on users
    /// and groups.
    pub gateway: Option<bool>,
    /// The cluster-scoped kinds that whoever holds a namespace here may read through the gateway.
    pub gateway_lists: Option<Vec<SharedResource>>,
}

impl ClusterInput {
    /// Finds the faults that need no call to the cluster.
    pub fn check(&self) -> Result<()> {
        let credential = self.kubeconfig.as_ref().map(credential).transpose();
        input::both(credential, self.clone().over(ClusterSettings::default())).map(drop)
    }

    pub(super) fn over(self, mut base: ClusterSettings) -> Result<ClusterSettings> {
        base.labels = self.labels.unwrap_or(base.labels);
        base.user_prefix = self.user_prefix.map_or(base.user_prefix, |prefix| prefix.trim().into());
        base.group_prefix =
            self.group_prefix.map_or(base.group_prefix, |prefix| prefix.trim().into());
        base.user_claim = self.user_claim.unwrap_or(base.user_claim);
        base.platform_namespaces = as_set(self.platform_namespaces, base.platform_namespaces);
        base.platform_cidrs = as_set(self.platform_cidrs, base.platform_cidrs);
        base.platform_admins = as_set(self.platform_admins, base.platform_admins);
        base.tenants = as_set(self.tenants, base.tenants);
        base.sign_in = self.sign_in.unwrap_or(base.sign_in);
        base.webhooks = self.webhooks.unwrap_or(base.webhooks);
        base.gateway = self.gateway.unwrap_or(base.gateway);
        base.gateway_lists = as_set(self.gateway_lists, base.gateway_lists);
        base.check().map(|()| base)
    }
}

fn as_set<T: Ord>(given: Option<Vec<T>>, stored: Vec<T>) -> Vec<T> {
    BTreeSet::from_iter(given.unwrap_or(stored)).into_iter().collect()
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ClusterView {
    #[serde(flatten)]
    pub cluster: Cluster,
    /// The names in its `tenants` that no tenant has, the sources that cannot be copied, and other
    /// names under which it is registered. Empty for all but admins and auditors.
    pub warnings: Vec<String>,
    /// False while no replica reconciles it.
    pub led: bool,
}

/// A cluster is often registered before its tenants are created, so an unknown one is not refused.
pub(crate) async fn with_warnings(
    app: &App,
    caller: &Caller,
    cluster: Cluster,
) -> Result<ClusterView> {
    let mut warnings = Vec::new();
    if caller.oversees() && !cluster.settings.tenants.is_empty() {
        let known = store::tenants::names(&mut *app.db().await?, caller.scope()).await?;
        for tenant in cluster.settings.tenants.iter().filter(|tenant| !known.contains(tenant)) {
            warnings.push(format!(
                "It is open to the tenant {tenant}, which does not exist. Whichever tenant gets \
                 that name can ask for namespaces here."
            ));
        }
    }
    if caller.oversees() {
        warnings.extend(twin_warning(app, &cluster.name).await?);
    }
    if caller.oversees() && cluster.settings.gateway && !app.has_gateway() {
        warnings.push(NO_GATEWAY.into());
    }
    let lost = super::fleet::lost_sources(app, caller).await?;
    for source in lost.iter().filter(|source| source.cluster == cluster.name) {
        warnings.push(source.to_string());
    }
    let led = !super::fleet::unled(app).await?.contains(&cluster.name);
    Ok(ClusterView { cluster, warnings, led })
}

/// Two records of one cluster can serve different tenants, so a second is not refused.
pub(crate) async fn twin_warning(app: &App, name: &ClusterName) -> Result<Option<String>> {
    let twins = store::clusters::twins(&mut *app.db().await?, name).await?;
    if twins.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "This is the same cluster as {}. Its capacity is counted twice, and a namespace can be \
         managed under only one of the names. Remove one unless you meant this.",
        listed(twins)
    )))
}

pub(super) async fn find(db: &mut Db, name: &ClusterName) -> Result<Cluster> {
    store::clusters::get(db, name).await?.ok_or(Error::NotFound("cluster"))
}

/// Anyone who is signed in: tenants choose among them.
pub async fn list(app: &App, _: &Caller, paging: &Paging) -> Result<Page<Cluster>> {
    Ok(store::clusters::list(&mut *app.db().await?, paging).await?)
}

pub async fn get(app: &App, _: &Caller, name: &ClusterName) -> Result<Cluster> {
    find(&mut *app.db().await?, name).await
}

pub async fn register(app: &App, caller: &Caller, mut input: ClusterInput) -> Result<Cluster> {
    caller.must_be_admin()?;
    let name = input.name.take().ok_or_else(|| Error::missing("name"))?;
    let given = (input.kubeconfig.take(), input.context.take());
    let settings = input.over(ClusterSettings::default())?;
    let Reached { credential, capabilities, uid } =
        reach(app, given).await?.ok_or_else(|| Error::missing("kubeconfig"))?;
    let endpoint = credential.endpoint.clone();
    let id = hex::encode(rand::random::<[u8; 6]>());
    let cluster = Cluster {
        name,
        id,
        settings,
        endpoint,
        capabilities,
        unreachable: None,
        paused: None,
        checked_at: chrono::Utc::now(),
    };
    let mut tx = app.begin().await?;
    if !store::clusters::insert(&mut tx, &cluster, &app.seal(&cluster.name, &credential)).await? {
        return Err(Error::taken("name", format!("The name {} is taken.", cluster.name)));
    }
    store::clusters::set_uid(&mut tx, &cluster.name, &uid).await?;
    audit::record(caller.name(), "cluster.registered", &cluster.name)
        .after(&cluster.settings)
        .write(&mut tx)
        .await?;
    store::sync::wake(&mut tx, &cluster.name).await?;
    tx.commit().await?;
    Ok(cluster)
}

/// New settings reach a namespace that already exists with its next roll-out.
pub async fn update(
    app: &App,
    caller: &Caller,
    name: &ClusterName,
    mut input: ClusterInput,
) -> Result<Cluster> {
    caller.must_be_admin()?;
    let earlier = get(app, caller, name).await?;
    caller.must_have_seen(Some(&earlier))?;
    if input.name.take().is_some_and(|given| given != *name) {
        return Err(Error::invalid("name", "A cluster cannot be renamed."));
    }
    let given = (input.kubeconfig.take(), input.context.take());
    let wanted = input.clone().over(earlier.settings.clone())?;
    let reached = reach(app, given).await?;
    // A new credential has had all its rights checked.
    if wanted.gateway && !earlier.settings.gateway && reached.is_none() {
        check_impersonation(app, name).await?;
    }

    // Someone else may have saved it while the cluster was asked.
    let mut tx = app.begin().await?;
    store::locks::edits(&mut tx).await?;
    let mut cluster = find(&mut tx, name).await?;
    caller.must_have_seen(Some(&cluster))?;
    let before = cluster.settings.clone();
    cluster.settings = input.over(before.clone())?;
    let mut sealed = None;
    if let Some(Reached { credential, uid, .. }) = reached {
        sealed = Some(app.seal(name, &credential));
        cluster.endpoint = credential.endpoint;
        store::clusters::set_uid(&mut tx, name, &uid).await?;
    }
    check_platform_namespaces(&mut tx, &cluster).await?;
    store::clusters::update(&mut tx, &cluster, sealed.as_deref()).await?;
    if cluster.settings.user_prefix != before.user_prefix {
        names::must_be_unique(&mut tx, Some(name), None, "user_prefix").await?;
    }
    audit::record(caller.name(), "cluster.changed", name)
        .before(&before)
        .after(&cluster.settings)
        .write(&mut tx)
        .await?;
    if sealed.is_some() {
        audit::record(caller.name(), "cluster.credential_replaced", name).write(&mut tx).await?;
    }
    tx.commit().await?;
    if cluster.settings != before {
        let on_it = RequestFilter { cluster: Some(name.clone()), ..RequestFilter::default() };
        requests::refresh(app, on_it).await;
    }
    Ok(cluster)
}

pub(super) async fn check_impersonation(app: &App, name: &ClusterName) -> Result<()> {
    let client = app.client(name).await?;
    for resource in ["users", "groups"] {
        if let Some(right) = client.lacks("impersonate", "", resource).await? {
            let why = format!(
                "For the gateway, Leasehold's account must be able to {right}. To add that, run: \
                 leasehold cluster manifest | kubectl apply -f -"
            );
            return Err(Error::invalid("gateway", why));
        }
    }
    Ok(())
}

pub(super) async fn check_platform_namespaces(db: &mut Db, cluster: &Cluster) -> Result<()> {
    for platform in &cluster.settings.platform_namespaces {
        if let Some(held) =
            store::namespaces::get(db, Scope::SYSTEM, &cluster.name, platform).await?
        {
            let message = format!(
                "{platform} belongs to tenant {}, whose pods would then reach every tenant.",
                held.tenant
            );
            return Err(Error::invalid("platform_namespaces", message));
        }
    }
    Ok(())
}
