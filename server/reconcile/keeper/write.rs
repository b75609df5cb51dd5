//! Reads an object, asks whose it is, and writes or deletes it on the version that was read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    leftovers,
    owner::{Claim, Owner},
    step::{self, Step},
};
use crate::{
    cluster::{Collection, Fault, on_version_of},
    domain::{
        bundles::{BundleKind, Drift, covers, name_of},
        operators::catalogue::ObjectId,
    },
};

/// A delete fails if the object has changed since it was read, so it is read again this often.
const DELETE_TRIES: u32 = 4;
/// The same for removing leftover fields. A controller answers one change with several of status.
const REMOVAL_TRIES: u32 = 12;

/// An object as it should be.
#[derive(Clone, Debug)]
pub struct Due {
    pub object: Value,
    /// The cluster may hold an earlier revision of it. Otherwise any difference is drift.
    pub changed: bool,
}

pub struct Keeper<O> {
    pub owner: O,
    /// Kept up to date through failures too.
    pub uids: BTreeMap<String, String>,
    /// Whether drift is put back, or only noted.
    pub repairs: bool,
    /// What was found changed.
    pub drift: Vec<Drift>,
}

impl<O: Owner> Keeper<O> {
    pub fn new(owner: O, uids: BTreeMap<String, String>) -> Self {
        Self { owner, uids, repairs: true, drift: Vec::new() }
    }

    /// Brings one object to what it should be.
    pub async fn keep(&mut self, due: &Due) -> Result<(), Fault> {
        let id = ObjectId::of(&due.object);
        let collection = self.owner.collection(&id).await?.ok_or_else(|| unserved(&id))?;
        let live = collection.get(&id.name).await?;
        let live = live.as_ref();
        if let Some(live) = live {
            match self.claim(&id, live) {
                Claim::Ours => self.record_uid(live),
                Claim::ToTakeOver => {}
                Claim::Shared => return Ok(()),
                Claim::Foreign(why) => return Err(Fault::refusal(why)),
            }
        }
        let wanted = live.map_or_else(|| due.object.clone(), |live| O::repaired(&due.object, live));
        let outcome = match step::plan(&wanted, live, due.changed) {
            Step::Leave => Ok(()),
            Step::Change => self.write(&collection, &due.object, live).await,
            Step::Repair => self.repair(&collection, &wanted, live).await,
        };
        outcome.map_err(|fault| without_secret(&id, fault))
    }

    /// The same for an object that is most likely missing, which saves looking for it.
    pub async fn add(&mut self, due: &Due) -> Result<(), Fault> {
        let id = ObjectId::of(&due.object);
        let collection = self.owner.collection(&id).await?.ok_or_else(|| unserved(&id))?;
        match collection.apply_new(&due.object).await {
            Ok(made) => self.record_uid(&made),
            // What is said of an object that is in the way depends on whose it is.
            Err(fault) if fault.is(409) || fault.is(422) => self.keep(due).await?,
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    async fn repair(
        &mut self,
        collection: &Collection,
        wanted: &Value,
        live: Option<&Value>,
    ) -> Result<(), Fault> {
        let drift = match live {
            Some(live) if !O::RENDERED && !step::needs_replacing(wanted, live) => {
                let repaired = collection.try_apply(&on_version_of(wanted, live)).await?;
                Drift::from_dry_run(live, &repaired)
            }
            Some(_) | None => Some(Drift::between(live, wanted)),
        };
        let Some(drift) = drift else { return Ok(()) };
        if self.repairs {
            self.write(collection, wanted, live).await?;
        }
        self.drift.push(Drift { object: self.owner.key(&ObjectId::of(wanted)), ..drift });
        Ok(())
    }

    async fn write(
        &mut self,
        collection: &Collection,
        wanted: &Value,
        live: Option<&Value>,
    ) -> Result<(), Fault> {
        self.owner.fence(live).await?;
        let written = match live {
            None => collection.apply(wanted).await?,
            Some(live) if step::needs_replacing(wanted, live) => {
                delete(collection, &ObjectId::of(wanted), live).await?;
                collection.apply(wanted).await?
            }
            Some(live) if O::RENDERED => collection.apply(&on_version_of(wanted, live)).await?,
            Some(live) => apply_over(collection, wanted, live).await?,
        };
        self.record_uid(&written);
        // Apply keeps what others added, which on old clusters includes the labels of a selector.
        if O::RENDERED && wanted["spec"].is_object() && !covers(&written, wanted) {
            collection.replace_spec(&written, &wanted["spec"]).await?;
        }
        Ok(())
    }

    /// Sets some fields of an object and leaves the rest. `patch` gets the live object, and returns
    /// a merge patch or none.
    pub async fn amend(
        &self,
        id: &ObjectId,
        patch: impl FnOnce(&Value) -> Option<Value>,
    ) -> Result<(), Fault> {
        let Some((collection, live)) = self.find_own(id).await? else { return Ok(()) };
        let Some(patch) = patch(&live) else { return Ok(()) };
        self.owner.fence(Some(&live)).await?;
        collection.merge(&live, patch).await.map_err(|fault| without_secret(id, fault))?;
        Ok(())
    }

    /// Takes from an object what Leasehold has set in it, and leaves the object.
    pub async fn give_up(&self, id: &ObjectId) -> Result<(), Fault> {
        let Some((collection, live)) = self.find_own(id).await? else { return Ok(()) };
        self.owner.fence(Some(&live)).await?;
        let metadata = json!({"name": id.name});
        let bare = json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": metadata});
        apply_over(&collection, &bare, &live).await?;
        Ok(())
    }

    /// Deletes an object, if it is there and the owner's.
    pub async fn remove(&mut self, id: &ObjectId) -> Result<(), Fault> {
        let mut tries_left = DELETE_TRIES;
        while let Some((collection, live)) = self.find_own(id).await? {
            self.owner.fence(Some(&live)).await?;
            tries_left -= 1;
            match delete(&collection, id, &live).await {
                Ok(()) => break,
                Err(fault) if fault.is(409) && tries_left > 0 => {}
                Err(fault) => return Err(fault),
            }
        }
        self.uids.remove(&self.owner.key(id));
        Ok(())
    }

    pub async fn find_own(&self, id: &ObjectId) -> Result<Option<(Collection, Value)>, Fault> {
        let Some(collection) = self.owner.collection(id).await? else { return Ok(None) };
        let Some(live) = collection.get(&id.name).await? else { return Ok(None) };
        let is_ours = self.claim(id, &live) == Claim::Ours;
        Ok(is_ours.then_some((collection, live)))
    }

    pub fn claim(&self, id: &ObjectId, live: &Value) -> Claim {
        self.owner.claim(id, live, self.is_recorded(live))
    }

    pub fn is_recorded(&self, live: &Value) -> bool {
        let recorded = self.uids.get(&self.owner.key(&ObjectId::of(live)));
        recorded.is_some_and(|uid| live["metadata"]["uid"] == **uid)
    }

    pub fn record_uid(&mut self, live: &Value) {
        self.record_uid_of(live, live["metadata"]["uid"].as_str().unwrap_or_default());
    }

    pub fn record_uid_of(&mut self, object: &Value, uid: &str) {
        self.uids.insert(self.owner.key(&ObjectId::of(object)), uid.into());
    }
}

/// Applies `wanted`, and removes what only an earlier apply had set.
///
/// Only `live` still says which fields those are, and only this pass knows what it has put back. So
/// the removal is tried again here, and not by starting over.
async fn apply_over(collection: &Collection, wanted: &Value, live: &Value) -> Result<Value, Fault> {
    let name = name_of(wanted);
    let mut applied = collection.apply(&on_version_of(wanted, live)).await?;
    let mut tries_left = REMOVAL_TRIES;
    while let Some(patch) = leftovers::removal(live, &applied) {
        tries_left -= 1;
        match collection.json_patch(name, &patch).await {
            Err(fault) if fault.is(409) && tries_left > 0 => {
                applied = collection.get(name).await?.ok_or(fault)?;
            }
            outcome => return outcome,
        }
    }
    Ok(applied)
}

async fn delete(collection: &Collection, id: &ObjectId, live: &Value) -> Result<(), Fault> {
    if BundleKind::named(&id.kind).is_some_and(BundleKind::grants_access) {
        collection.unbind(live).await
    } else {
        collection.delete(live).await
    }
}

fn unserved(id: &ObjectId) -> Fault {
    let message = format!("The cluster does not serve {} in {}.", id.kind, id.api_version);
    Fault { code: Some(404), message }
}

/// The API server's answer to a write may quote what it was sent. One about rights does not.
fn without_secret(id: &ObjectId, fault: Fault) -> Fault {
    let may_quote = fault.code.is_some_and(|code| code != 403);
    if id.kind == "Secret" && may_quote {
        return Fault { message: "The cluster refused it.".into(), ..fault };
    }
    fault
}
