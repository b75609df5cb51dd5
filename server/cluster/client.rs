//! A connection to one API server, over which objects travel as JSON, so that every version's
//! shapes are read.

use std::time::Duration;

use http::{HeaderValue, Method, header};
use kube::{
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;

pub(super) use crate::domain::values::names::escaped;
use crate::{
    domain::{
        bundles::{self, BundleKind},
        clipped,
        clusters::Credential,
        formats::json,
        tenancy::privileges::CopyKind,
    },
    error::Error,
};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
}

macro_rules! kinds {
    ($($constant:ident = $name:literal, $api_version:literal, $plural:literal;)*) => {
        pub mod kinds {
            use super::{BundleKind, Kind};

            pub const NAMESPACE: Kind = Kind::in_bundle(BundleKind::Namespace);
            pub const QUOTA: Kind = Kind::in_bundle(BundleKind::ResourceQuota);
            pub const LIMIT_RANGE: Kind = Kind::in_bundle(BundleKind::LimitRange);
            pub const NETWORK_POLICY: Kind = Kind::in_bundle(BundleKind::NetworkPolicy);
            pub const ROLE: Kind = Kind::in_bundle(BundleKind::Role);
            pub const CLUSTER_ROLE: Kind = Kind::in_bundle(BundleKind::ClusterRole);
            pub const ROLE_BINDING: Kind = Kind::in_bundle(BundleKind::RoleBinding);
            pub const CLUSTER_ROLE_BINDING: Kind = Kind::in_bundle(BundleKind::ClusterRoleBinding);
            $(pub const $constant: Kind =
                Kind { name: $name, api_version: $api_version, plural: $plural };)*
            /// Those that no bundle holds.
            pub(super) const OTHERS: &[Kind] = &[$($constant),*];
        }
    };
}

kinds! {
    NODE = "Node", "v1", "nodes";
    STORAGE_CLASS = "StorageClass", "storage.k8s.io/v1", "storageclasses";
    PRIORITY_CLASS = "PriorityClass", "scheduling.k8s.io/v1", "priorityclasses";
    INGRESS_CLASS = "IngressClass", "networking.k8s.io/v1", "ingressclasses";
    POLICY = "ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1",
        "validatingadmissionpolicies";
    POLICY_BINDING = "ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1",
        "validatingadmissionpolicybindings";
    VALIDATING_WEBHOOKS = "ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1",
        "validatingwebhookconfigurations";
    MUTATING_WEBHOOKS = "MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1",
        "mutatingwebhookconfigurations";
    EVENT = "Event", "v1", "events";
    POD = "Pod", "v1", "pods";
    SECRET = "Secret", "v1", "secrets";
    CONFIG_MAP = "ConfigMap", "v1", "configmaps";
    SERVICE = "Service", "v1", "services";
    SERVICE_ACCOUNT = "ServiceAccount", "v1", "serviceaccounts";
    CLAIM = "PersistentVolumeClaim", "v1", "persistentvolumeclaims";
    DEPLOYMENT = "Deployment", "apps/v1", "deployments";
    REPLICA_SET = "ReplicaSet", "apps/v1", "replicasets";
    STATEFUL_SET = "StatefulSet", "apps/v1", "statefulsets";
    DAEMON_SET = "DaemonSet", "apps/v1", "daemonsets";
    JOB = "Job", "batch/v1", "jobs";
    REPLICATION_CONTROLLER = "ReplicationController", "v1", "replicationcontrollers";
    CRON_JOB = "CronJob", "batch/v1", "cronjobs";
}

impl Kind {
    pub(crate) const fn in_bundle(kind: BundleKind) -> Self {
        let row = kind.row();
        Self { name: row.name, api_version: row.api_version, plural: row.plural }
    }

    pub fn named(name: &str) -> Option<Self> {
        match BundleKind::named(name) {
            Some(kind) => Some(Self::in_bundle(kind)),
            None => kinds::OTHERS.iter().copied().find(|kind| kind.name == name),
        }
    }

    /// An empty namespace, or one for a Namespace itself, gives the path at cluster scope.
    pub(super) fn collection(self, namespace: &str) -> String {
        Resource::from(self).path(if self == kinds::NAMESPACE { "" } else { namespace })
    }

    pub(super) fn path(self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), escaped(name))
    }

    pub fn of(object: &Value) -> Result<Self, Fault> {
        let name = bundles::kind_of(object);
        Self::named(name)
            .ok_or_else(|| Fault::refusal(format!("This Leasehold cannot apply a {name}.")))
    }
}

impl From<CopyKind> for Kind {
    fn from(kind: CopyKind) -> Self {
        match kind {
            CopyKind::Secret => kinds::SECRET,
            CopyKind::ConfigMap => kinds::CONFIG_MAP,
        }
    }
}

/// A kind that may be known only from discovery.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
}

impl From<Kind> for Resource {
    fn from(Kind { name, api_version, plural }: Kind) -> Self {
        Self { api_version: api_version.into(), kind: name.into(), plural: plural.into() }
    }
}

impl Resource {
    pub fn group_and_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }

    /// Of its objects in one namespace, or in all where that is empty.
    pub(super) fn path(&self, namespace: &str) -> String {
        let root = super::admission::root(&self.api_version);
        match namespace {
            "" => format!("{root}/{}", self.plural),
            _ => format!("{root}/namespaces/{}/{}", escaped(namespace), self.plural),
        }
    }
}

/// Why a call failed, in the API server's own words where it answered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The HTTP status, or none when there was no answer.
    pub code: Option<u16>,
    pub message: String,
}

impl Fault {
    pub fn refusal(message: String) -> Self {
        Self { code: Some(422), message }
    }

    pub fn passing(message: String) -> Self {
        Self { code: None, message }
    }

    pub fn is(&self, code: u16) -> bool {
        self.code == Some(code)
    }

    /// The cluster said no, and asking again soon will not change that.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(400 | 403 | 405 | 413 | 415 | 422))
    }
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => {
                Self { code: Some(status.code), message: clipped(&status.message, 2000) }
            }
            other => {
                let cause = anyhow::Error::from(other).root_cause().to_string();
                Self::passing(format!("The cluster cannot be reached: {}", clipped(&cause, 300)))
            }
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Unavailable(fault.message)
    }
}

/// The library's own message could quote the credential.
pub(crate) fn unusable() -> Fault {
    Fault::refusal("Its certificates, key or token cannot be used. Was one cut short?".into())
}

pub(crate) async fn config_of(credential: &Credential) -> Result<kube::Config, Fault> {
    let kubeconfig: Kubeconfig =
        serde_json::from_value(credential.to_kubeconfig()).map_err(|_| unusable())?;
    let options = KubeConfigOptions::default();
    kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|_| unusable())
}

#[derive(Clone)]
pub struct Client(pub(super) kube::Client);

impl Client {
    pub async fn connect(credential: &Credential) -> Result<Self, Fault> {
        Self::from_config(config_of(credential).await?).ok_or_else(unusable)
    }

    pub(super) fn from_config(mut config: kube::Config) -> Option<Self> {
        config.connect_timeout = Some(Duration::from_secs(5));
        // The reconciler has its own back-off, and people should not wait on a hidden one.
        config.default_retry = false;
        kube::Client::try_from(config).map(Self).ok()
    }

    /// The same connections, with every call made as `user`.
    pub(crate) fn acting_as(&self, user: &'static str) -> Self {
        let own = self.0.clone();
        let impersonating = tower::service_fn(move |mut request: http::Request<Body>| {
            request.headers_mut().insert("impersonate-user", HeaderValue::from_static(user));
            let own = own.clone();
            async move { own.send(request).await }
        });
        Self(kube::Client::new(impersonating, "default"))
    }

    pub(super) fn request(
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<http::Request<Vec<u8>>, Fault> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::USER_AGENT, "leasehold");
        if let Some((content_type, _)) = body {
            request = request.header(header::CONTENT_TYPE, content_type);
        }
        let bytes = body.map(|(_, body)| json::also_yaml(body).into_bytes()).unwrap_or_default();
        request.body(bytes).map_err(|error| Fault::refusal(error.to_string()))
    }

    pub(super) async fn in_time<T>(
        call: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Fault> {
        let late = |_| {
            Fault::passing(format!(
                "The cluster did not answer within {} s.",
                CALL_TIMEOUT.as_secs()
            ))
        };
        Ok(tokio::time::timeout(CALL_TIMEOUT, call).await.map_err(late)??)
    }

    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Value, Fault> {
        Self::in_time(self.0.request(Self::request(method, path, body)?)).await
    }

    /// None for a 404.
    pub(super) async fn read(&self, path: &str) -> Result<Option<Value>, Fault> {
        match self.call(Method::GET, path, None).await {
            Err(fault) if fault.is(404) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> Result<Value, Fault> {
        self.call(Method::POST, path, Some(("application/json", body))).await
    }
}
