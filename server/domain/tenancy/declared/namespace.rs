//! A declared namespace, on one cluster or on several, and the requests that make it so.

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    domain::{
        Instant,
        bundles::Spec,
        clusters::Cluster,
        formats::input,
        quota::{
            quantity::Quantity,
            resources::{self, Resources},
        },
        requests::{Ask, ExtendAsk, NamespaceAsk, QuotaAsk, RolloutAsk},
        tenancy::profile::Profile,
        values::{
            labels::Labels,
            names::{ClusterName, NamespaceName, ProfileName, TenantName},
        },
    },
    error::{Error, Result},
};

/// What it does not name stays as it is.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DeclaredNamespace)]
pub struct Namespace {
    pub name: NamespaceName,
    pub tenant: TenantName,
    pub cluster: ClusterName,
    pub profile: ProfileName,
    /// While the namespace has this revision of its profile, no later one is rolled out.
    pub profile_revision: Option<i32>,
    #[serde(default, deserialize_with = "resources::quota")]
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub labels: Option<Labels>,
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub annotations: Option<Labels>,
    /// A date means the end of that day, in UTC.
    pub ends_at: Option<Instant>,
}

/// A namespace that names `clusters` or a `cluster_selector` in place of its `cluster`.
pub struct Spread {
    pub name: NamespaceName,
    clusters: Clusters,
    /// As it is on each of them, but for its `cluster`.
    template: Namespace,
}

enum Clusters {
    Named(Vec<ClusterName>),
    Labelled(Labels),
}

impl Spread {
    const FIELDS: [&str; 2] = ["clusters", "cluster_selector"];

    pub(super) fn is_meant_by(spec: &Value) -> bool {
        Self::FIELDS.iter().any(|field| spec.get(field).is_some())
    }

    pub(super) fn read(mut fields: Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Given {
            cluster: Option<ClusterName>,
            clusters: Option<Vec<ClusterName>>,
            cluster_selector: Option<Labels>,
        }
        let Given { cluster, clusters, cluster_selector } = input::read(fields.clone())?;
        let clusters = match (cluster, clusters, cluster_selector) {
            (None, Some(names), None) if !names.is_empty() => Clusters::Named(names),
            (None, None, Some(labels)) if !labels.is_empty() => Clusters::Labelled(labels),
            _ => {
                let why =
                    "Give one of cluster, clusters and cluster_selector, and not an empty one.";
                return Err(Error::invalid("cluster", why));
            }
        };
        if let Some(map) = fields.as_object_mut() {
            map.retain(|field, _| !Self::FIELDS.contains(&field.as_str()));
        }
        fields["cluster"] = json!("any");
        let template: Namespace = input::read(fields)?;
        Ok(Self { name: template.name.clone(), clusters, template })
    }

    /// The namespace on each of its clusters. A selector passes over those that are closed to its
    /// tenant.
    pub(crate) fn on(&self, registered: &[Cluster]) -> Result<Vec<Namespace>> {
        let mut names = match &self.clusters {
            Clusters::Named(names) => names.clone(),
            Clusters::Labelled(wanted) => {
                let is_selected = |cluster: &&Cluster| {
                    let settings = &cluster.settings;
                    settings.is_open_to(&self.template.tenant)
                        && wanted.iter().all(|(key, value)| settings.labels.get(key) == Some(value))
                };
                registered.iter().filter(is_selected).map(|cluster| cluster.name.clone()).collect()
            }
        };
        if names.is_empty() {
            let why = "No cluster that is open to its tenant has these labels.";
            return Err(Error::invalid("cluster_selector", why));
        }
        names.sort();
        names.dedup();
        Ok(names
            .into_iter()
            .map(|cluster| Namespace { cluster, ..self.template.clone() })
            .collect())
    }
}

impl Namespace {
    pub(crate) fn label(&self) -> String {
        format!("{}/{}", self.cluster, self.name)
    }

    /// The spec of the object that declares a namespace as it is.
    pub(crate) fn spec_of(
        cluster: &ClusterName,
        current: &Spec,
        latest: Option<&Profile>,
    ) -> Value {
        let held = current.effective_quota();
        let mut quota = current.quota.clone();
        quota.retain(|key, amount| held.get(key) == Some(amount));
        let profile = &current.profile;
        let mut spec = json!({
            "tenant": current.tenant,
            "cluster": cluster,
            "profile": profile.name,
            "profile_revision": (latest != Some(profile)).then_some(profile.revision),
            "quota": quota,
            "labels": current.labels,
            "annotations": current.annotations,
            "ends_at": current.life.ends_at,
        });
        if let Some(fields) = spec.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != json!({}));
        }
        spec
    }

    /// The request that gives it its profile, quota and labels, if one is needed.
    pub fn ask(&self, current: Option<&Spec>, latest: &Profile) -> Option<Ask> {
        let Some(current) = current else {
            return Some(Ask::Namespace(NamespaceAsk {
                profile: self.profile.clone(),
                quota: self.quota.clone(),
                labels: self.labels.clone().unwrap_or_default(),
                annotations: self.annotations.clone().unwrap_or_default(),
                expires_in: None,
                ends_at: self.ends_at,
            }));
        };
        let labels = self.labels.clone().filter(|wanted| *wanted != current.labels);
        let annotations = self.annotations.clone().filter(|wanted| *wanted != current.annotations);
        let is_behind = current.profile != *latest && !self.holds(current);
        if is_behind || labels.is_some() || annotations.is_some() {
            return Some(Ask::Rollout(RolloutAsk {
                profile: Some(self.profile.clone()),
                quota: self.quota.clone(),
                labels,
                annotations,
                ..RolloutAsk::default()
            }));
        }
        let held = current.effective_quota();
        let mut quota = self.quota.clone();
        quota.retain(|key, amount| held.get(key) != Some(amount));
        (!quota.is_empty()).then_some(Ask::Quota(QuotaAsk { quota }))
    }

    /// The request that gives it its end, if one is needed.
    pub(crate) fn ask_for_end(&self, current: &Spec) -> Option<Ask> {
        let ends_at = self.ends_at.filter(|date| Some(date.end()) != current.life.ends_at)?;
        Some(Ask::Extend(ExtendAsk { expires_in: None, forever: false, ends_at: Some(ends_at) }))
    }

    pub(crate) fn holds(&self, current: &Spec) -> bool {
        current.profile.name == self.profile
            && Some(current.profile.revision) == self.profile_revision
    }
}
