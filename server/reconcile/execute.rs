//! Carries out a plan, touching only what Leasehold owns.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    freeze,
    plan::{Plan, Steps},
};
use crate::{
    cluster::{Client, Fault, Kind, kinds},
    domain::{
        bundles::{covers, key_of, kind_of, name_of, namespace_of},
        labels,
    },
    store::namespaces::Namespace,
};

pub enum Outcome {
    Applied,
    /// Deleted or let go, as was approved.
    Gone,
    /// It is not Leasehold's to make, and is missing or someone else's.
    Abandoned(String),
}

pub struct Executor<'a> {
    client: &'a Client,
    record: &'a Namespace,
    /// Kept up to date through failures too.
    pub uids: BTreeMap<String, String>,
}

enum Found {
    /// Made just now, so it holds nothing.
    Made,
    Ours(Value),
    Missing,
    Foreign,
}

impl<'a> Executor<'a> {
    pub fn new(client: &'a Client, record: &'a Namespace) -> Self {
        Self { client, record, uids: record.uids.clone() }
    }

    pub async fn run(&mut self, plan: &Plan) -> Result<Outcome, Fault> {
        let Plan::Apply(steps) = plan else { return self.delete_namespace().await };
        let name = &self.record.name;
        let never_applied = self.record.applied_revision == 0;
        match self.claim(steps).await? {
            Found::Made => self.fill(steps, None).await,
            Found::Ours(live) => self.fill(steps, Some(live)).await,
            Found::Missing | Found::Foreign if steps.let_go => Ok(Outcome::Gone),
            Found::Missing | Found::Foreign if steps.observed => {
                Ok(Outcome::Abandoned(format!("{name} was deleted on the cluster while Leasehold only observed it.")))
            }
            Found::Foreign if never_applied => Ok(Outcome::Abandoned(format!(
                "A namespace named {name} already exists on the cluster, and Leasehold did not make it. It was left untouched."
            ))),
            Found::Foreign => Err(Fault::refusal(format!(
                "{name} was replaced by a namespace that Leasehold did not make, which it leaves untouched."
            ))),
            Found::Missing => Ok(Outcome::Abandoned(format!("{name} was deleted before it could be adopted."))),
        }
    }

    async fn find(&mut self) -> Result<Found, Fault> {
        let Some(live) = self.client.get(kinds::NAMESPACE, "", &self.record.name).await? else {
            return Ok(Found::Missing);
        };
        if !self.recorded(&live) && live["metadata"]["annotations"][labels::STAMP] != self.record.id.to_string() {
            return Ok(Found::Foreign);
        }
        self.record_uid(&live);
        Ok(Found::Ours(live))
    }

    /// `create`, and never apply: apply would take over a namespace that already exists.
    async fn claim(&mut self, steps: &Steps) -> Result<Found, Fault> {
        if !self.uids.is_empty() || steps.let_go {
            match self.find().await? {
                Found::Missing if !steps.let_go && !steps.observed && self.record.applied_revision > 0 => {}
                found => return Ok(found),
            }
        }
        match self.client.create(&steps.namespace).await {
            Ok(made) => {
                self.uids.clear();
                self.record_uid(&made);
                Ok(Found::Made)
            }
            Err(fault) if fault.is(409) => match self.find().await? {
                Found::Missing => Err(fault),
                found => Ok(found),
            },
            Err(fault) => Err(fault),
        }
    }

    async fn fill(&mut self, steps: &Steps, namespace: Option<Value>) -> Result<Outcome, Fault> {
        let Some(mut namespace) = namespace else {
            for object in steps.everything() {
                self.write(object, None).await?;
            }
            return Ok(Outcome::Applied);
        };
        for binding in &steps.revoke {
            self.remove(binding).await?;
        }
        if let Some(blockers) = terminating(&namespace) {
            let next = if steps.observed { "" } else { ", and will be made again" };
            return Err(Fault::passing(format!("It was deleted outside Leasehold{next}. {blockers}")));
        }
        freeze::handle_others(self.client, &self.record.name, &steps.others).await?;
        if !covers(&namespace, &steps.metadata) {
            namespace = self.client.merge(&namespace, steps.metadata.clone()).await?;
        }
        for (object, changed) in steps.due() {
            self.mend(object, changed).await?;
        }
        for object in &steps.prune {
            self.remove(object).await?;
        }
        if !steps.let_go {
            return Ok(Outcome::Applied);
        }
        let marks =
            json!({labels::STAMP: null, labels::REVISION: null, labels::REQUEST: null, labels::APPROVERS: null});
        self.client.merge(&namespace, json!({"metadata": {"annotations": marks}})).await.map(|_| Outcome::Gone)
    }

    async fn live(&self, object: &Value) -> Result<Option<Value>, Fault> {
        self.client.get(Kind::of(object)?, namespace_of(object), name_of(object)).await
    }

    async fn mend(&mut self, object: &Value, changed: bool) -> Result<(), Fault> {
        match self.live(object).await? {
            Some(live) if !self.owns(&live) => Err(Fault::refusal(format!(
                "A {} named {} exists, and Leasehold did not make it. Rename or delete it.",
                kind_of(object),
                name_of(object)
            ))),
            Some(live) if !changed && covers(&live, object) => {
                self.record_uid(&live);
                Ok(())
            }
            // A binding's role cannot be changed.
            Some(live) if live["roleRef"] != object["roleRef"] => {
                self.remove(object).await?;
                self.write(object, None).await
            }
            live => self.write(object, live.as_ref()).await,
        }
    }

    async fn write(&mut self, object: &Value, live: Option<&Value>) -> Result<(), Fault> {
        let written = self.client.apply(object, live).await?;
        self.record_uid(&written);
        // Apply keeps what others added, which on old clusters includes the labels of a selector.
        if object["spec"].is_object() && !covers(&written, object) {
            self.client.replace_spec(&written, &object["spec"]).await?;
        }
        Ok(())
    }

    async fn remove(&mut self, object: &Value) -> Result<(), Fault> {
        if let Some(live) = self.live(object).await?.filter(|live| self.owns(live)) {
            // A binding that a finalizer holds would go on granting.
            if kind_of(&live).ends_with("RoleBinding") && !live["metadata"]["finalizers"].is_null() {
                self.client.merge(&live, json!({"metadata": {"finalizers": null}})).await?;
            }
            self.client.delete(&live).await?;
        }
        self.uids.remove(&key_of(object));
        Ok(())
    }

    async fn delete_namespace(&mut self) -> Result<Outcome, Fault> {
        let Found::Ours(live) = self.find().await? else { return Ok(Outcome::Gone) };
        let blockers = terminating(&live);
        if blockers.is_none() {
            self.client.delete(&live).await?;
        }
        Err(Fault::passing(blockers.unwrap_or_else(|| EMPTYING.into())))
    }

    fn recorded(&self, live: &Value) -> bool {
        self.uids.get(&key_of(live)).is_some_and(|uid| live["metadata"]["uid"] == **uid)
    }

    /// Asked only of objects whose names are in a bundle. The label stands in for a UID that a crash left unrecorded.
    fn owns(&self, live: &Value) -> bool {
        self.recorded(live) || live["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER
    }

    fn record_uid(&mut self, live: &Value) {
        self.uids.insert(key_of(live), live["metadata"]["uid"].as_str().unwrap_or_default().into());
    }
}

const EMPTYING: &str = "The cluster is deleting what it holds.";

/// For a namespace in Terminating: what holds it there.
fn terminating(namespace: &Value) -> Option<String> {
    namespace["metadata"]["deletionTimestamp"].as_str()?;
    let conditions = namespace["status"]["conditions"].as_array().into_iter().flatten();
    let blockers = conditions
        .filter(|condition| condition["status"] == "True")
        .filter_map(|condition| condition["message"].as_str());
    Some(blockers.fold(EMPTYING.to_owned(), |text, blocker| format!("{text} {blocker}.")))
}
