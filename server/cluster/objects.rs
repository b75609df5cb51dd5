//! Reads and writes objects of the kinds that every cluster serves.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Collection, Fault, Kind, kinds, on_version_of};
use crate::domain::{bundles::namespace_of, values::span::Span};

impl Client {
    fn holder_of(&self, object: &Value) -> Result<Collection, Fault> {
        Ok(self.collection_of(Kind::of(object)?, namespace_of(object)))
    }

    pub async fn get(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Fault> {
        self.collection_of(kind, namespace).get(name).await
    }

    /// Every object of a kind, or none where this cluster does not serve it.
    pub async fn list(&self, kind: Kind, namespace: &str) -> Result<Vec<Value>, Fault> {
        self.list_labelled(kind, namespace, "").await
    }

    pub async fn list_labelled(
        &self,
        kind: Kind,
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Value>, Fault> {
        let all = self.collection_of(kind, namespace);
        all.gather(selector, (kind.api_version, kind.name), Some).await
    }

    /// What `pick` takes from each object of a kind. Only one page of them is in memory at a time.
    pub async fn gather<T>(
        &self,
        kind: Kind,
        pick: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, Fault> {
        self.collection_of(kind, "").gather("", (kind.api_version, kind.name), pick).await
    }

    pub async fn create(&self, object: &Value) -> Result<Value, Fault> {
        self.holder_of(object)?.create(object).await
    }

    /// Creates nothing.
    pub async fn try_create(&self, object: &Value) -> Result<Value, Fault> {
        self.collection_of(Kind::of(object)?, "").try_create(object).await
    }

    /// Server-side apply. With `live`, it fails if the object has changed since that was read.
    pub async fn apply(&self, object: &Value, live: Option<&Value>) -> Result<Value, Fault> {
        let holder = self.holder_of(object)?;
        match live {
            Some(live) => holder.apply(&on_version_of(object, live)).await,
            None => holder.apply(object).await,
        }
    }

    /// Server-side apply, of whose answer only the object's UID is read.
    pub(crate) async fn apply_for_uid(&self, object: &Value) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Applied {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            uid: String,
        }
        Ok(self.holder_of(object)?.apply_reading::<Applied>(object).await?.metadata.uid)
    }

    /// Puts `object` in the place of `live`, unless that has changed since it was read.
    pub async fn replace(&self, object: &Value, live: &Value) -> Result<Value, Fault> {
        self.holder_of(live)?.replace(object, live).await
    }

    /// A JSON merge patch, which fails if the object has changed since `live` was read.
    pub async fn merge(&self, live: &Value, patch: Value) -> Result<Value, Fault> {
        self.holder_of(live)?.merge(live, patch).await
    }

    /// Sets one annotation on this very object, whatever else has changed in it since it was read.
    pub async fn annotate(&self, live: &Value, key: &str, value: &str) -> Result<(), Fault> {
        self.holder_of(live)?.annotate(live, key, value).await.map(drop)
    }

    /// Sets the whole `spec`, whoever wrote its fields. Fails if the object has changed since
    /// `live` was read.
    pub async fn replace_spec(&self, live: &Value, spec: &Value) -> Result<Value, Fault> {
        self.holder_of(live)?.replace_spec(live, spec).await
    }

    /// Deletes a ClusterRole, and its binding of the same name.
    pub(crate) async fn remove_cluster_role(&self, name: &str) -> Result<(), Fault> {
        for kind in [kinds::CLUSTER_ROLE_BINDING, kinds::CLUSTER_ROLE] {
            if let Some(live) = self.get(kind, "", name).await? {
                self.delete(&live).await?;
            }
        }
        Ok(())
    }

    /// Deletes this very object, unless it has changed since `live` was read.
    pub async fn delete(&self, live: &Value) -> Result<(), Fault> {
        self.holder_of(live)?.delete(live).await
    }

    /// A short-lived token of a ServiceAccount: the `status` of its TokenRequest.
    pub async fn token_for(
        &self,
        namespace: &str,
        account: &str,
        lifetime: Span,
    ) -> Result<Value, Fault> {
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest",
            "spec": {"expirationSeconds": lifetime.seconds()},
        });
        let accounts = self.collection_of(kinds::SERVICE_ACCOUNT, namespace);
        Ok(accounts.create_under(account, "token", &request).await?["status"].take())
    }
}
