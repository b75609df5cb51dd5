//! Which live objects are those that a namespace's profile provides.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    cluster::{Collection, Fault},
    domain::{bundles::Provided, operators::catalogue::ObjectId},
    reconcile::{
        keeper::{Claim, Keeper, Owner},
        namespaces::owner::NamespaceOwner,
        provider::Rights,
    },
};

pub type ProfileKeeper<'a> = Keeper<ProfileOwner<'a>>;

pub struct ProfileOwner<'a> {
    pub namespace: NamespaceOwner<'a>,
    pub rights: Arc<Rights>,
}

impl Owner for ProfileOwner<'_> {
    const RENDERED: bool = false;

    fn key(&self, id: &ObjectId) -> String {
        Provided::key_of(id)
    }

    async fn collection(&self, id: &ObjectId) -> Result<Option<Collection>, Fault> {
        let context = self.namespace.context;
        let client = &context.provider.client;
        let resource = self.rights.resource(&id.api_version, &id.kind);
        Ok(resource.map(|resource| client.collection_at(resource, &id.namespace)))
    }

    fn claim(&self, id: &ObjectId, live: &Value, recorded: bool) -> Claim {
        if recorded || (self.namespace.trusts_label && Provided::of(live).is_some()) {
            return Claim::Ours;
        }
        if Provided::key_of(id) == Provided::DEFAULT_ACCOUNT {
            return Claim::ToTakeOver;
        }
        Claim::Foreign(
            "The namespace already has one of this name, which was left untouched. Rename or \
             delete it."
                .into(),
        )
    }

    async fn fence(&self, live: Option<&Value>) -> Result<(), Fault> {
        self.namespace.fence(live).await
    }
}
