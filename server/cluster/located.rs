//! Finds the collection of a kind, by discovery where Leasehold does not know the kind.

use serde_json::json;

use super::{Client, Collection, Fault, Kind, Resource, admission::root, client::escaped};
use crate::domain::{
    manifest::{items, text},
    operators::catalogue::Answer,
};

impl Client {
    /// For a kind that every cluster serves, which needs no discovery.
    pub(crate) fn collection_of(&self, kind: Kind, namespace: &str) -> Collection {
        Collection::new(self, kind.collection(namespace))
    }

    /// For a namespaced kind that discovery has named before.
    pub(crate) fn collection_at(&self, resource: &Resource, namespace: &str) -> Collection {
        Collection::new(self, resource.path(namespace))
    }

    /// None where the cluster does not serve the kind in this version.
    pub async fn collection(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<Collection>, Fault> {
        let (root, served) = (root(api_version), self.served(api_version, "kind", kind).await?);
        Ok(served.map(|resource| {
            let scoped = resource["namespaced"] == true && !namespace.is_empty();
            let scope =
                if scoped { format!("/namespaces/{}", escaped(namespace)) } else { String::new() };
            Collection::new(self, format!("{root}{scope}/{}", text(&resource["name"])))
        }))
    }

    /// In the first version of `group` that serves the kind.
    pub async fn collection_in(
        &self,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<Collection>, Fault> {
        let known = self.read(&format!("/apis/{}", escaped(group))).await?.unwrap_or_default();
        for version in items(&known["versions"]) {
            if let Some(found) =
                self.collection(text(&version["groupVersion"]), kind, namespace).await?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Whether the API server allows what `question` asks.
    pub async fn allows(&self, question: &Answer) -> Result<bool, Fault> {
        let Answer { account, verb, group, resource, namespace, .. } = question;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let home = account.split(':').nth(2).unwrap_or_default();
        let own_group = format!("system:serviceaccounts:{home}");
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": {
                "user": account,
                "groups": ["system:authenticated", "system:serviceaccounts", own_group],
                "resourceAttributes": {
                    "verb": verb, "group": group, "namespace": namespace,
                    "resource": resource, "subresource": subresource,
                },
            },
        });
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let answer = self.post(path, &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }
}
