//! What a refusal is about: the workload that the tenant wrote, and the object that keeps trying
//! for it.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LONGEST_NAME;
use crate::domain::clipped;

const KINDS: &[(&str, &str)] = &[
    ("configmaps", "ConfigMap"),
    ("cronjobs", "CronJob"),
    ("daemonsets", "DaemonSet"),
    ("deployments", "Deployment"),
    ("endpoints", "Endpoints"),
    ("events", "Event"),
    ("ingresses", "Ingress"),
    ("jobs", "Job"),
    ("namespaces", "Namespace"),
    ("nodes", "Node"),
    ("persistentvolumeclaims", "PersistentVolumeClaim"),
    ("pods", "Pod"),
    ("replicasets", "ReplicaSet"),
    ("replicationcontrollers", "ReplicationController"),
    ("secrets", "Secret"),
    ("serviceaccounts", "ServiceAccount"),
    ("services", "Service"),
    ("statefulsets", "StatefulSet"),
];
/// The letters that Kubernetes generates names from.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

fn kind_of(resource: &str) -> Option<&'static str> {
    let plural = resource.split('.').next()?;
    KINDS.iter().find(|(known, kind)| *known == plural || *kind == plural).map(|(_, kind)| *kind)
}

/// Whether the API server may have written this word before "is forbidden", where prose has words
/// too.
pub fn is_resource(word: &str, named: bool) -> bool {
    let plural = word.split('.').next().unwrap_or_default().ends_with('s');
    kind_of(word).is_some() || (plural && (named || word.contains('.')))
}

pub fn is_secret(resource: &str) -> bool {
    kind_of(resource) == Some("Secret")
}

/// An object as `Kind/name`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[sqlx(transparent)]
pub struct Workload(String);

impl Workload {
    pub fn new(kind: &str, name: &str) -> Self {
        Self(clipped(&format!("{kind}/{name}"), LONGEST_NAME))
    }

    pub fn kind(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    /// Pods that nothing owns count as one workload, since whatever makes them names each anew.
    pub fn is(&self, other: &Self) -> bool {
        self == other || (self.kind() == "Pod" && other.kind() == "Pod")
    }

    /// What most likely made it, going by its name.
    fn likely_maker(&self) -> Option<Self> {
        let (stem, suffix) = self.name().rsplit_once('-')?;
        match self.kind() {
            "ReplicaSet"
                if suffix.len() >= 5
                    && suffix.chars().all(|c| c.is_ascii_digit() || GENERATED.contains(c)) =>
            {
                Some(Self::new("Deployment", stem))
            }
            "Job" if suffix.len() >= 8 && suffix.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(Self::new("CronJob", stem))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub workload: Option<Workload>,
    /// The object whose controller keeps trying, such as a Deployment's ReplicaSet, or the pod
    /// that does not run.
    pub owner: Option<Workload>,
    /// The cluster confirmed both. Otherwise they are read from names.
    pub traced: bool,
}

impl Origin {
    pub fn owned_by(owner: Workload) -> Self {
        Self {
            workload: Some(owner.likely_maker().unwrap_or_else(|| owner.clone())),
            owner: Some(owner),
            traced: false,
        }
    }

    /// For an object that `user` tried to write.
    pub fn of_call(user: &str, resource: &str, name: &str) -> Self {
        let Some(controller) = built_in_controller(user) else {
            return Self::written(resource, name);
        };
        let maker = match (controller, kind_of(resource)) {
            ("replicaset", Some("Pod")) => "ReplicaSet",
            ("replication", Some("Pod")) => "ReplicationController",
            ("statefulset", Some("Pod")) => "StatefulSet",
            ("daemon-set", Some("Pod")) => "DaemonSet",
            ("job", Some("Pod")) => "Job",
            ("cronjob", Some("Job")) => "CronJob",
            ("deployment", Some("ReplicaSet")) => "Deployment",
            _ => return Self::default(),
        };
        // A name of full length was cut to make room for its suffix.
        let stem = name.rsplit_once('-').filter(|_| name.len() < 63);
        stem.map(|(stem, _)| Self::owned_by(Workload::new(maker, stem))).unwrap_or_default()
    }

    /// For an object in a message that does not say who wrote it.
    pub fn of_object(resource: &str, name: &str) -> Self {
        let made = match kind_of(resource) {
            Some("Pod") => name.rsplit_once('-').and_then(|(stem, _)| {
                ["ReplicaSet", "Job"].into_iter().find_map(|kind| {
                    Workload::new(kind, stem).likely_maker().map(|_| Workload::new(kind, stem))
                })
            }),
            Some(kind) => match Workload::new(kind, name).likely_maker() {
                None => return Self::written(resource, name),
                maker => maker,
            },
            None => return Self::written(resource, name),
        };
        made.map(Self::owned_by).unwrap_or_default()
    }

    fn written(resource: &str, name: &str) -> Self {
        let workload =
            (!name.is_empty()).then(|| Workload::new(kind_of(resource).unwrap_or(resource), name));
        Self { workload, ..Self::default() }
    }
}

/// The name of a controller of Kubernetes' own, such as `replicaset`. Empty where they all share
/// one account.
pub fn built_in_controller(user: &str) -> Option<&str> {
    let own = user
        .strip_prefix("system:serviceaccount:kube-system:")
        .and_then(|name| name.strip_suffix("-controller"));
    own.or((user == "system:kube-controller-manager").then_some(""))
}

/// The namespace and the name of the ServiceAccount that a user is, if it is one.
pub fn service_account(user: &str) -> Option<(&str, &str)> {
    user.strip_prefix("system:serviceaccount:")?.split_once(':')
}
