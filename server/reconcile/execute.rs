//! Carries out a plan, touching only what Leasehold owns.

use std::collections::BTreeMap;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{
    freeze,
    leader::Site,
    plan::{Plan, Steps},
};
use crate::{
    cluster::{Client, Fault, Kind, kinds},
    domain::{
        bundles::{
            Drift, Era, covers, is_from_a_bundle, key_of, kind_of, name_of, namespace_of,
            revision_of,
        },
        values::labels,
    },
    store::{self, namespaces::Namespace},
};

const AT_ONCE: usize = 4;

pub enum Outcome {
    Applied,
    /// Deleted or let go, as was approved.
    Gone,
    /// It is not Leasehold's to make, and is missing or someone else's.
    Abandoned(String),
}

pub struct Executor<'a> {
    site: &'a Site,
    client: &'a Client,
    era: &'a Era,
    record: &'a Namespace,
    /// What was found changed, and put back.
    pub repairs: Vec<Drift>,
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
    pub fn new(site: &'a Site, era: &'a Era, record: &'a Namespace) -> Self {
        Self {
            site,
            client: &site.client,
            era,
            record,
            repairs: Vec::new(),
            uids: record.uids.clone(),
        }
    }

    pub async fn run(&mut self, plan: &Plan) -> Result<Outcome, Fault> {
        let Plan::Apply(steps) = plan else { return self.delete_namespace().await };
        let name = &self.record.name;
        let never_applied = self.record.applied_revision == 0;
        match self.claim(steps).await? {
            Found::Made => self.fill(steps, None).await,
            Found::Ours(live) => self.fill(steps, Some(live)).await,
            Found::Missing | Found::Foreign if steps.let_go => Ok(Outcome::Gone),
            Found::Missing | Found::Foreign if steps.observed => Ok(Outcome::Abandoned(format!(
                "{name} was deleted on the cluster while Leasehold only observed it."
            ))),
            Found::Foreign if never_applied => Ok(Outcome::Abandoned(format!(
                "A namespace named {name} already exists on the cluster, and Leasehold did not \
                 make it. It was left untouched."
            ))),
            Found::Foreign => Err(Fault::refusal(format!(
                "{name} was replaced by a namespace that Leasehold did not make, which it leaves \
                 untouched."
            ))),
            Found::Missing => Ok(Outcome::Abandoned(format!(
                "{name} was deleted on the cluster before Leasehold could take it up."
            ))),
        }
    }

    async fn find(&mut self) -> Result<Found, Fault> {
        let Some(live) = self.client.get(kinds::NAMESPACE, "", &self.record.name).await? else {
            return Ok(Found::Missing);
        };
        if !self.recorded(&live)
            && live["metadata"]["annotations"][labels::STAMP] != self.record.id.to_string()
        {
            return Ok(Found::Foreign);
        }
        if self
            .era
            .read(&live)
            .is_some_and(|mark| mark.era != *self.era || mark.revision > self.record.revision)
        {
            return Err(overtaken());
        }
        self.record_uid(&live);
        Ok(Found::Ours(live))
    }

    /// `create`, and never apply: apply would take over a namespace that already exists.
    async fn claim(&mut self, steps: &Steps) -> Result<Found, Fault> {
        if !self.uids.is_empty() || steps.let_go {
            match self.find().await? {
                Found::Missing
                    if !steps.let_go && !steps.observed && self.record.applied_revision > 0 => {}
                found => return Ok(found),
            }
        }
        self.unless_paused()?;
        match self.client.create(&steps.namespace).await {
            Ok(made) => {
                self.repairs
                    .extend(steps.settled.iter().map(|wanted| Drift::between(None, wanted)));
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
            return self.furnish(steps).await.map(|()| Outcome::Applied);
        };
        for binding in &steps.revoke {
            self.remove(binding).await?;
        }
        if steps.sweep {
            self.sweep(steps).await?;
        }
        if let Some(blockers) = terminating(&namespace) {
            let next = if steps.observed { "" } else { ", and will be made again" };
            return Err(Fault::passing(format!(
                "It was deleted outside Leasehold{next}. {blockers}"
            )));
        }
        freeze::handle_others(self.client, &self.record.name, &steps.others).await?;
        self.unless_paused()?;
        if !covers(&namespace, &steps.metadata) {
            let altered = steps.settled.iter().filter(|wanted| !covers(&namespace, wanted));
            let found: Vec<_> =
                altered.map(|wanted| Drift::between(Some(&namespace), wanted)).collect();
            namespace = self.client.merge(&namespace, steps.metadata.clone()).await?;
            self.repairs.extend(found);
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
        let marks = json!({labels::STAMP: null, labels::APPLIED: null, labels::REVISION: null, labels::REQUEST: null, labels::APPROVERS: null});
        self.client
            .merge(&namespace, json!({"metadata": {"annotations": marks}}))
            .await
            .map(|_| Outcome::Gone)
    }

    /// A namespace that was made just now gets its limits all at once, and then its bindings.
    async fn furnish(&mut self, steps: &Steps) -> Result<(), Fault> {
        let (bindings, limits): (Vec<_>, Vec<_>) =
            steps.everything().partition(|it| kind_of(it).ends_with("RoleBinding"));
        for objects in limits.chunks(AT_ONCE).chain(bindings.chunks(AT_ONCE)) {
            let writes: Vec<_> =
                objects.iter().map(|object| self.client.apply(object, None)).collect();
            let written = join_all(writes).await;
            written.iter().flatten().for_each(|live| self.record_uid(live));
            written.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
        Ok(())
    }

    fn unless_paused(&self) -> Result<(), Fault> {
        let paused = |by| {
            Fault::passing(format!(
                "{by} has paused this namespace. Changes wait until it is resumed."
            ))
        };
        self.record.paused_by.as_ref().map(paused).map_or(Ok(()), Err)
    }

    /// Refuses an object that a later revision wrote. What is then done to it is conditional on its
    /// version.
    async fn live(&self, object: &Value) -> Result<Option<Value>, Fault> {
        let live =
            self.client.get(Kind::of(object)?, namespace_of(object), name_of(object)).await?;
        // Postgres decides, because the annotation may be from a lost history, or made up.
        if live
            .as_ref()
            .and_then(revision_of)
            .is_some_and(|revision| revision > self.record.revision)
        {
            let ask = async || {
                anyhow::Ok(
                    store::sync::is_overtaken(&mut *self.site.app.db().await?, self.record).await?,
                )
            };
            if ask().await.unwrap_or(true) {
                return Err(overtaken());
            }
        }
        Ok(live)
    }

    async fn sweep(&mut self, steps: &Steps) -> Result<(), Fault> {
        for live in self.client.list(kinds::ROLE_BINDING, &self.record.name).await? {
            if is_from_a_bundle(&live) && !steps.keys.contains(&key_of(&live)) {
                self.remove(&live).await?;
            }
        }
        Ok(())
    }

    async fn mend(&mut self, object: &Value, changed: bool) -> Result<(), Fault> {
        let live = self.live(object).await?;
        match &live {
            Some(live) if !self.owns(live) => {
                let (kind, name) = (kind_of(object), name_of(object));
                let why = format!(
                    "A {kind} named {name} exists, and Leasehold did not make it. Rename or \
                     delete it."
                );
                return Err(Fault::refusal(why));
            }
            Some(live) if !changed && covers(live, object) => {
                self.record_uid(live);
                return Ok(());
            }
            // A binding's role cannot be changed.
            Some(live) if live["roleRef"] != object["roleRef"] => {
                self.remove(object).await?;
                self.write(object, None).await?;
            }
            live => self.write(object, live.as_ref()).await?,
        }
        if !changed && self.record.applied_revision > 0 {
            self.repairs.push(Drift::between(live.as_ref(), object));
        }
        Ok(())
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
            if kind_of(&live).ends_with("RoleBinding") && !live["metadata"]["finalizers"].is_null()
            {
                self.client.merge(&live, json!({"metadata": {"finalizers": null}})).await?;
            }
            self.client.delete(&live).await?;
        }
        self.uids.remove(&key_of(object));
        Ok(())
    }

    async fn delete_namespace(&mut self) -> Result<Outcome, Fault> {
        let Found::Ours(live) = self.find().await? else { return Ok(Outcome::Gone) };
        self.unless_paused()?;
        let blockers = terminating(&live);
        if blockers.is_none() {
            self.client.delete(&live).await?;
        }
        Err(Fault::passing(blockers.unwrap_or_else(|| EMPTYING.into())))
    }

    fn recorded(&self, live: &Value) -> bool {
        self.uids.get(&key_of(live)).is_some_and(|uid| live["metadata"]["uid"] == **uid)
    }

    /// Asked only of objects whose names are in a bundle. The label stands in for a UID that a
    /// crash left unrecorded.
    fn owns(&self, live: &Value) -> bool {
        self.recorded(live) || live["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER
    }

    fn record_uid(&mut self, live: &Value) {
        self.uids.insert(key_of(live), live["metadata"]["uid"].as_str().unwrap_or_default().into());
    }
}

fn overtaken() -> Fault {
    Fault::passing(
        "The cluster holds a later revision of this namespace, which is left as it is.".into(),
    )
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
