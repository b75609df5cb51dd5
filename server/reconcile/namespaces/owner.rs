//! Which live objects are a namespace's own, and when a pass over it is out of date.

use serde_json::Value;

use crate::{
    cluster::{Collection, Fault, Kind},
    domain::{
        bundles::{BundleKey, BundleKind, kinds::Scope, revision_of},
        operators::catalogue::ObjectId,
        values::labels,
    },
    error::Result,
    reconcile::{
        context::{Context, unanswered},
        keeper::{Claim, Owner},
    },
    store::{self, namespaces::Namespace},
};

#[derive(Clone, Copy)]
pub struct NamespaceOwner<'a> {
    pub context: &'a Context,
    pub record: &'a Namespace,
    /// The label stands in for a UID that a crash left unrecorded. It proves nothing in a namespace
    /// that another Leasehold has stamped.
    pub trusts_label: bool,
}

impl NamespaceOwner<'_> {
    pub fn id_of(&self, key: &BundleKey) -> ObjectId {
        let row = key.kind.row();
        let namespace = match row.scope {
            Scope::Namespaced => self.record.name.to_string(),
            Scope::Namespace | Scope::Cluster { .. } => String::new(),
        };
        ObjectId {
            kind: row.name.into(),
            namespace,
            name: key.name.clone(),
            api_version: row.api_version.into(),
        }
    }

    async fn is_overtaken(&self) -> Result<bool> {
        Ok(store::sync::is_overtaken(&mut *self.context.db().await?, self.record).await?)
    }
}

impl Owner for NamespaceOwner<'_> {
    const RENDERED: bool = true;

    fn key(&self, id: &ObjectId) -> String {
        format!("{}/{}", id.kind, id.name)
    }

    async fn collection(&self, id: &ObjectId) -> Result<Option<Collection>, Fault> {
        let kind = BundleKind::named(&id.kind).map(Kind::in_bundle);
        Ok(kind.map(|kind| self.context.client.collection_of(kind, &id.namespace)))
    }

    fn claim(&self, id: &ObjectId, live: &Value, recorded: bool) -> Claim {
        let labelled = live["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER;
        if recorded || (labelled && self.trusts_label) {
            return Claim::Ours;
        }
        Claim::Foreign(format!(
            "A {} named {} exists, and Leasehold did not make it. Rename or delete it.",
            id.kind, id.name
        ))
    }

    async fn fence(&self, live: Option<&Value>) -> Result<(), Fault> {
        let written_by = live.and_then(revision_of);
        let looks_later = written_by.is_some_and(|revision| revision > self.record.revision);
        // Postgres decides, because the annotation may be from a lost history, or made up.
        if looks_later && self.is_overtaken().await.map_err(unanswered)? {
            return Err(overtaken());
        }
        Ok(())
    }
}

pub fn overtaken() -> Fault {
    Fault::passing(
        "The cluster holds a later revision of this namespace, which is left as it is.".into(),
    )
}
