//! Objects of any kind that discovery names, read and written as Leasehold or as a user whom it may
//! impersonate.

use http::Method;
use serde_json::{Value, json};

use super::{Client, Fault, admission::root, client::escaped, objects::APPLY_PATCH};
use crate::domain::{
    manifest::{items, text},
    operators::catalogue::Answer,
    values::labels::MANAGER,
};

/// Every object of one kind in one namespace, or in all.
#[derive(Clone)]
pub struct Collection {
    client: Client,
    path: String,
    user: Option<String>,
}

impl Client {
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
            Collection {
                client: self.clone(),
                path: format!("{root}{scope}/{}", text(&resource["name"])),
                user: None,
            }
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
        let spec = json!({
            "user": account,
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{home}")],
            "resourceAttributes": {"verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace},
        });
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        Ok(
            self.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?["status"]
                ["allowed"]
                == true,
        )
    }
}

impl Collection {
    pub fn acting_as(self, user: &str) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// None for a 404.
    async fn call(
        &self,
        method: Method,
        rest: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Option<Value>, Fault> {
        let mut request = Client::request(method, &format!("{}{rest}", self.path), body)?;
        if let Some(user) = &self.user {
            let user = user
                .parse()
                .map_err(|_| Fault::refusal(format!("{user:?} cannot be impersonated.")))?;
            request.headers_mut().insert("Impersonate-User", user);
        }
        match Client::in_time(self.client.0.request(request)).await {
            Err(fault) if fault.is(404) && body.is_none_or(|(kind, _)| kind != APPLY_PATCH) => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub async fn get(&self, name: &str) -> Result<Option<Value>, Fault> {
        self.call(Method::GET, &format!("/{}", escaped(name)), None).await
    }

    /// Up to `limit` objects from the page that `token` names, and the next page's token.
    pub async fn page(
        &self,
        limit: usize,
        token: &str,
    ) -> Result<(Vec<Value>, Option<String>), Fault> {
        let page = self
            .call(Method::GET, &format!("?limit={limit}&continue={}", escaped(token)), None)
            .await?;
        let mut page = page.unwrap_or_else(|| json!({}));
        let next = page["metadata"]["continue"]
            .as_str()
            .filter(|token| !token.is_empty())
            .map(String::from);
        Ok((page["items"].as_array_mut().map(std::mem::take).unwrap_or_default(), next))
    }

    pub async fn apply(&self, object: &Value) -> Result<Value, Fault> {
        let rest = format!(
            "/{}?fieldManager={MANAGER}&force=true",
            escaped(text(&object["metadata"]["name"]))
        );
        Ok(self.call(Method::PATCH, &rest, Some((APPLY_PATCH, object))).await?.unwrap_or_default())
    }

    /// Deletes this very object, and then what it made.
    pub async fn delete(&self, live: &Value) -> Result<(), Fault> {
        let options = json!({"preconditions": {"uid": live["metadata"]["uid"]}, "propagationPolicy": "Background"});
        let rest = format!("/{}", escaped(text(&live["metadata"]["name"])));
        self.call(Method::DELETE, &rest, Some(("application/json", &options))).await.map(drop)
    }
}
