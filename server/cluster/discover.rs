//! Asks an API server what it can do, and what it lets Leasehold do.

use http::Method;
use serde_json::{Value, json};

use super::{Client, Fault, kinds};
use crate::domain::{
    clusters::{Capabilities, account},
    manifest::{items, text},
    values::labels,
};

impl Client {
    pub async fn version(&self) -> Result<String, Fault> {
        // Anyone may read the version, so this call shows that the credential still works.
        self.get(kinds::NAMESPACE, "", "kube-system").await?;
        Ok(self.call(Method::GET, "/version", None).await?["gitVersion"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    /// The UID of kube-system, which is the same at every address of a cluster and lasts as long.
    pub(crate) async fn uid(&self) -> Result<String, Fault> {
        let system = self.get(kinds::NAMESPACE, "", "kube-system").await?.unwrap_or_default();
        Ok(text(&system["metadata"]["uid"]).into())
    }

    /// An API server that is starting refuses calls that it will allow a moment later.
    pub async fn is_ready(&self) -> bool {
        let Ok(request) = Self::request(Method::GET, "/readyz", None) else { return false };
        Self::in_time(self.inner.request_text(request)).await.is_ok()
    }

    pub async fn capabilities(&self) -> Result<Capabilities, Fault> {
        let system = self.get(kinds::NAMESPACE, "", "kube-system").await?.unwrap_or_default();
        Ok(Capabilities {
            version: self.version().await?,
            pod_security: self.enforces_pod_security().await?,
            native_policies: self
                .serves("/apis/admissionregistration.k8s.io/v1", "validatingadmissionpolicies")
                .await?,
            name_labels: system["metadata"]["labels"][labels::NAME].is_string()
                && self.labels_new_namespaces().await?,
            token_requests: self.serves("/api/v1", "serviceaccounts/token").await?,
        })
    }

    async fn serves(&self, group: &str, resource: &str) -> Result<bool, Fault> {
        let listing = self.read(group).await?.unwrap_or_default();
        Ok(listing["resources"]
            .as_array()
            .is_some_and(|all| all.iter().any(|served| served["name"] == resource)))
    }

    async fn try_namespace(&self, labels: Value) -> Result<Value, Fault> {
        let metadata = json!({"generateName": "leasehold-probe-", "labels": labels});
        let probe = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        self.post("/api/v1/namespaces?dryRun=All", &probe).await
    }

    /// Pod Security is in no listing, but where it runs it refuses a level that does not exist.
    async fn enforces_pod_security(&self) -> Result<bool, Fault> {
        let label = format!("{}enforce", labels::POD_SECURITY);
        match self.try_namespace(json!({&label: "no-such-level"})).await {
            Err(fault) if fault.is_refusal() => Ok(fault.message.contains(&label)),
            other => other.map(|_| false),
        }
    }

    /// The label on kube-system proves nothing alone: Leasehold sets it on platform namespaces.
    async fn labels_new_namespaces(&self) -> Result<bool, Fault> {
        match self.try_namespace(json!({})).await {
            Err(fault) if fault.is_refusal() => Ok(false),
            other => other.map(|made| made["metadata"]["labels"][labels::NAME].is_string()),
        }
    }

    /// The rights in Leasehold's role that this credential lacks, such as `create namespaces`.
    pub async fn missing_rights(&self) -> Result<Vec<String>, Fault> {
        let mut missing = Vec::new();
        for (group, resources, verbs) in account::RULES {
            // One at a time: each call at once would cost a busy API server a TLS handshake.
            for resource in *resources {
                for verb in *verbs {
                    missing.extend(self.lacks(verb, group, resource).await?);
                }
            }
        }
        Ok(missing)
    }

    pub(crate) async fn lacks(
        &self,
        verb: &str,
        group: &str,
        resource: &str,
    ) -> Result<Option<String>, Fault> {
        let (main, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes =
            json!({"verb": verb, "group": group, "resource": main, "subresource": subresource});
        Ok((!self.may(attributes).await?).then(|| format!("{verb} {resource}")))
    }

    /// Whether Leasehold itself may make the call that `attributes` describe.
    pub(super) async fn may(&self, attributes: Value) -> Result<bool, Fault> {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        let answer =
            self.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    pub(crate) async fn api_groups(&self) -> Result<Vec<String>, Fault> {
        let listing = self.call(Method::GET, "/apis", None).await?;
        Ok(items(&listing["groups"]).iter().map(|group| text(&group["name"]).to_owned()).collect())
    }
}
