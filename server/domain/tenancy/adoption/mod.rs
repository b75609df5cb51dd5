//! Bringing in namespaces that already exist: what they hold, and which tenant each goes to.

mod mapping;

use std::collections::BTreeMap;

pub use mapping::{MOST_AT_ONCE, read_mapping};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::{
    bundles::{kind_of, name_of},
    manifest::text,
    quota::{
        quantity::Quantity,
        resources::{self, Resources, amount},
        usage,
    },
    tenancy::profile::ProfileSpec,
    values::{
        labels::{self, Labels},
        names::NamespaceName,
    },
};

const MOST_NAMES: usize = 500;

/// What a live namespace holds, read from its cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Survey {
    pub uid: String,
    /// Objects by kind, such as `Deployment: [web]`. At most 500 names of each.
    pub contents: BTreeMap<String, Vec<String>>,
    /// What its pods and claims take, in the keys of a quota.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub used: Resources,
    /// Running workloads that the profile would refuse, each with the reason. For an install: what
    /// to weigh.
    pub refused: Vec<String>,
}

impl Survey {
    pub(crate) fn of(namespace: &Value, held: &[Value]) -> Self {
        let used = [("pods".into(), Quantity::ZERO)].into();
        let mut survey =
            Self { uid: text(&namespace["metadata"]["uid"]).into(), used, ..Self::default() };
        for object in held {
            match kind_of(object) {
                "Pod" => resources::add(&mut survey.used, &usage::pod(object)),
                "PersistentVolumeClaim" => resources::add(&mut survey.used, &usage::claim(object)),
                "ReplicaSet" | "LimitRange" | "ServiceAccount" => continue,
                _ => {}
            }
            let names = survey.contents.entry(kind_of(object).into()).or_default();
            if names.len() < MOST_NAMES {
                names.push(name_of(object).into());
            }
        }
        survey
    }
}

/// Where a namespace already uses more than `quota`, by its objects or by what a quota there counts.
pub(crate) fn over_quota(held: &[Value], quota: &Resources) -> Vec<String> {
    let (mut counted, mut reported) = (Resources::new(), Resources::new());
    for object in held {
        let mut count = |resource| resources::add(&mut counted, &usage::of(object, "", resource));
        match kind_of(object) {
            "Pod" => count("pods"),
            "PersistentVolumeClaim" => count("persistentvolumeclaims"),
            "Service" => count("services"),
            "ResourceQuota" => {
                let used = resources::reported(&object["status"]["used"], resources::canonical);
                reported = resources::largest(&reported, &used);
            }
            _ => {}
        }
    }
    above(&resources::largest(&counted, &reported), quota)
}

fn above(used: &Resources, quota: &Resources) -> Vec<String> {
    let over = quota.iter().filter(|(key, cap)| amount(used, key) > **cap);
    over.map(|(key, cap)| {
        format!("All together use {} {key}, above the quota of {cap}", amount(used, key))
    })
    .collect()
}

/// A pod that has not finished.
pub struct RunningPod {
    pub name: String,
    /// Each container's requests and limits.
    pub containers: Vec<(Resources, Resources)>,
}

/// What the profile's limit range and `quota` would refuse if these pods were made again.
#[deprecated = "it forgets the defaults that a pod gets anew; use `app::namespaces::survey`"]
pub fn refusals(
    pods: &[RunningPod],
    used: &Resources,
    profile: &ProfileSpec,
    quota: &Resources,
) -> Vec<String> {
    let mut found = Vec::new();
    for pod in pods {
        for (requests, limits) in &pod.containers {
            for (resource, max) in
                profile.max_limits.iter().filter(|(resource, max)| amount(limits, resource) > **max)
            {
                found.push(format!(
                    "{}: its {resource} limit is above the maximum of {max}",
                    pod.name
                ));
            }
            let defaulted = profile
                .default_limits
                .iter()
                .filter(|(resource, _)| !limits.contains_key(*resource));
            for (resource, limit) in
                defaulted.filter(|(resource, limit)| amount(requests, resource) > **limit)
            {
                found.push(format!(
                    "{}: it requests more {resource} than the default limit of {limit}",
                    pod.name
                ));
            }
        }
    }
    found.extend(above(used, quota));
    found
}

/// Why a live namespace can be nobody's, if so.
pub fn off_limits(name: &NamespaceName, labels: &Labels) -> Option<String> {
    let system = ["openshift", "cattle-", "gke-"].iter().any(|prefix| name.starts_with(prefix));
    name.reserved()
        .or_else(|| {
            system.then(|| format!("{name} is a system namespace of the cluster's distribution."))
        })
        .or_else(|| {
            labels
                .contains_key(labels::SYSTEM)
                .then(|| format!("{name} is Leasehold's own namespace."))
        })
        .or_else(|| {
            labels
                .get(labels::OPERATOR)
                .map(|operator| format!("{name} is the operator {operator}'s own namespace."))
        })
}
