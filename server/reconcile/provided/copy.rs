//! Brings one copy to what its source holds. No value leaves this module but to the cluster.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::owner::ProfileKeeper;
use crate::{
    cluster::{Fault, Kind, kinds},
    domain::{
        bundles::{Drift, covers, key_of},
        operators::catalogue::ObjectId,
        tenancy::privileges::CopySource,
        values::labels,
    },
    reconcile::{
        context::Context,
        keeper::{Claim, Due, Owner},
    },
};

pub const MISSING: &str = "It does not exist.";
const FIELDS: [&str; 3] = ["type", "data", "binaryData"];

/// What a copy takes from its source. It has no `Debug`, so that it cannot be logged.
pub struct Content([Value; 3]);

/// Tells contents apart, and stays in memory.
pub type Fingerprint = [u8; 32];

impl Content {
    pub fn of(object: &Value) -> Self {
        Self(FIELDS.map(|field| object[field].clone()))
    }

    /// Says why, where the source may not be copied.
    pub async fn of_source(
        context: &Context,
        source: &CopySource,
        live: &Value,
    ) -> Result<Result<Self, &'static str>, Fault> {
        let home = context.client.get(kinds::NAMESPACE, "", &source.namespace).await?;
        let refusal = home.map_or(Some(MISSING), |home| CopySource::refuse_home(&home));
        Ok(refusal.or(CopySource::refuse(live)).map_or_else(|| Ok(Self::of(live)), Err))
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let mut sorted = json!(self.0);
        sorted.sort_all_objects();
        Sha256::digest(sorted.to_string()).into()
    }

    fn put_into(&self, object: &Value) -> Value {
        let mut filled = object.clone();
        for (field, value) in FIELDS.iter().zip(&self.0).filter(|(_, value)| !value.is_null()) {
            filled[field] = value.clone();
        }
        filled
    }

    /// A JSON patch that gives it to a copy of `source`, and fails on any other object.
    pub fn patch(&self, source: &CopySource) -> Value {
        let mark = format!("/metadata/annotations/{}", labels::COPY_OF.replace('/', "~1"));
        let mut operations = vec![json!({"op": "test", "path": mark, "value": source.namespace})];
        for (field, value) in FIELDS.iter().zip(&self.0) {
            let path = format!("/{field}");
            // Removing a field fails where it is absent.
            operations.push(json!({"op": "add", "path": path, "value": value}));
            if value.is_null() {
                operations.push(json!({"op": "remove", "path": path}));
            }
        }
        operations.into()
    }
}

pub async fn keep(
    keeper: &mut ProfileKeeper<'_>,
    source: &CopySource,
    due: &Due,
) -> Result<(), Fault> {
    let context = keeper.owner.namespace.context;
    let id = ObjectId::of(&due.object);
    let client = &context.provider.client;
    let kind = Kind::from(source.kind);
    let copies = client.collection_of(kind, &id.namespace);
    // The copy is read first. If the source changes after that, the write below fails or is followed
    // by another.
    let live = copies.get(&id.name).await?;
    if let Some(live) = &live {
        if let Claim::Foreign(why) = keeper.claim(&id, live) {
            return Err(Fault::refusal(why));
        }
        keeper.record_uid(live);
    }
    let content = match client.get(kind, &source.namespace, &source.name).await? {
        Some(found) => Content::of_source(context, source, &found).await?,
        None => Err(MISSING),
    };
    let content = match (content, &live) {
        (Ok(content), _) => content,
        (Err(_), Some(live)) if is_copy_of(source, live) => Content::of(live),
        (Err(why), Some(_) | None) => {
            return Err(Fault::refusal(format!("Its source, the {source}, cannot be used. {why}")));
        }
    };
    let is_intact = |live: &Value| {
        covers(live, &due.object) && Content::of(live).fingerprint() == content.fingerprint()
    };
    if live.as_ref().is_some_and(is_intact) {
        return Ok(());
    }

    keeper.owner.fence(live.as_ref()).await?;
    let wanted = content.put_into(&due.object);
    let written = match &live {
        None => copies.apply_new(&wanted).await,
        Some(live) if live["type"] == wanted["type"] && live["immutable"] != true => {
            copies.replace(&wanted, live).await
        }
        Some(live) => {
            copies.delete(live).await?;
            copies.apply_new(&wanted).await
        }
    };
    keeper.record_uid(&written.map_err(without_values)?);
    if !due.changed {
        let object = key_of(&due.object);
        let deleted = live.is_none();
        keeper.drift.push(Drift { object, deleted, manager: None, fields: Vec::new() });
    }
    Ok(())
}

pub fn is_copy_of(source: &CopySource, live: &Value) -> bool {
    live["metadata"]["annotations"][labels::COPY_OF] == source.namespace.as_str()
}

/// A refusal may quote what was sent, unless it is about rights or quota.
fn without_values(fault: Fault) -> Fault {
    let is_harmless =
        [" is forbidden: User ", " quota: "].iter().any(|it| fault.message.contains(it));
    match fault.code {
        Some(403) if is_harmless && !fault.message.contains("denied") => fault,
        None => fault,
        Some(code) => Fault {
            message: format!("The cluster refused it ({code}), in words that may quote its value."),
            ..fault
        },
    }
}
