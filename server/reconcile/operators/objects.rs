//! Writes and prunes one operator's objects, touching only its own and those that an approver let
//! it take over.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    cluster::{Client, Collection, Fault, kinds},
    domain::{
        bundles::covers,
        operators::catalogue::{INSTALLER, ObjectId},
        values::labels,
    },
    store::installations::Installation,
};

/// A CRD is served, and a binding holds, a moment after it is written.
const TRIES: u32 = 15;
const PAUSE: Duration = Duration::from_millis(200);
/// How long a revocation waits for the pods that still watch its namespace to be replaced.
const ROLL_OUT: Duration = Duration::from_secs(30);

pub struct Writer<'a> {
    pub client: &'a Client,
    pub record: &'a Installation,
}

impl Writer<'_> {
    pub async fn write_all(
        &self,
        objects: impl Iterator<Item = Value>,
    ) -> Result<Vec<ObjectId>, Fault> {
        let mut written = Vec::new();
        for mut object in objects {
            let id = ObjectId::of(&object);
            object["metadata"]["annotations"][labels::DIGEST] =
                hex::encode(Sha256::digest(object.to_string())).into();
            let mut tries = 1..TRIES;
            while let Err(fault) = self.write(&id, &object).await {
                if !(fault.is(403) || fault.is(404)) || tries.next().is_none() {
                    return Err(about(&id, fault));
                }
                tokio::time::sleep(PAUSE).await;
            }
            written.push(id);
        }
        self.label_namespaces().await.map(|()| written)
    }

    async fn collection(&self, id: &ObjectId) -> Result<Option<Collection>, Fault> {
        let found = self.client.collection(&id.api_version, &id.kind, &id.namespace).await?;
        Ok(found
            .map(|found| if id.is_the_installers() { found.acting_as(INSTALLER) } else { found }))
    }

    fn owns(&self, live: &Value) -> bool {
        live["metadata"]["labels"][labels::OPERATOR] == self.record.operator.as_str()
    }

    async fn write(&self, id: &ObjectId, object: &Value) -> Result<(), Fault> {
        let unserved = || Fault {
            code: Some(404),
            message: format!("The cluster does not serve {} in {}.", id.kind, id.api_version),
        };
        let collection = self.collection(id).await?.ok_or_else(unserved)?;
        let digest = |object: &Value| object["metadata"]["annotations"][labels::DIGEST].clone();
        match collection.get(&id.name).await? {
            Some(live)
                if live["metadata"]["labels"][labels::TENANT].is_string()
                    && id.kind == "Namespace" =>
            {
                return Err(Fault::refusal(
                    "It is a tenant's, and an operator needs a namespace of its own.".into(),
                ));
            }
            Some(live)
                if !self.owns(&live)
                    && !self.record.wanted.as_ref().is_some_and(|it| it.may_take_over(id)) =>
            {
                return Err(Fault::refusal(
                    "It has appeared since the request, and was left untouched. Request the \
                     install again to take it over."
                        .into(),
                ));
            }
            // The API server rewrites other kinds with its defaults, so only RBAC can be compared
            // field by field.
            Some(live)
                if digest(&live) == digest(object) && (!id.is_rbac() || covers(&live, object)) =>
            {
                return Ok(());
            }
            // Neither a binding's role nor a Job's pod can be changed.
            Some(live) if live["roleRef"] != object["roleRef"] || id.kind == "Job" => {
                collection.delete(&live).await?
            }
            _ => {}
        }
        collection.apply(object).await.map(drop)
    }

    /// Webhooks and NetworkPolicies select namespaces by a label that old clusters do not set.
    async fn label_namespaces(&self) -> Result<(), Fault> {
        let homes = self
            .record
            .wanted
            .iter()
            .flat_map(|it| &it.about.offer.namespaces)
            .map(|name| name.as_str());
        let new = self
            .record
            .to_watch
            .iter()
            .filter(|name| !self.record.watched.contains(name))
            .map(String::as_str);
        for name in homes.chain(new).collect::<Vec<_>>() {
            let live = self.client.get(kinds::NAMESPACE, "", name).await?;
            if let Some(live) = live.filter(|live| live["metadata"]["labels"][labels::NAME] != name)
            {
                self.client
                    .merge(&live, json!({"metadata": {"labels": {labels::NAME: name}}}))
                    .await?;
            }
        }
        Ok(())
    }

    pub async fn prune(&self, mut left: Vec<ObjectId>) -> Result<(), Fault> {
        left.retain(|id| !id.is_kept());
        left.sort_by_key(|id| std::cmp::Reverse(id.rank()));
        for id in &left {
            let Some(collection) = self.collection(id).await? else { continue };
            match collection.get(&id.name).await {
                Ok(Some(live)) if self.owns(&live) => {
                    collection.delete(&live).await.map_err(|fault| about(id, fault))?
                }
                // The installer's binding goes after all that it wrote, so a pass that was cut off
                // got past these.
                Err(fault) if !(fault.is(403) && id.is_the_installers()) => {
                    return Err(about(id, fault));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// An old pod that loses its rights while it still watches would crash, and so stop serving the
    /// others.
    pub async fn await_roll_outs(&self, written: &[ObjectId]) {
        let all = async {
            for id in written.iter().filter(|id| id.group() == "apps") {
                let Ok(Some(collection)) = self.collection(id).await else { continue };
                while collection
                    .get(&id.name)
                    .await
                    .is_ok_and(|live| live.is_some_and(|live| runs_old_pods(&live)))
                {
                    tokio::time::sleep(PAUSE).await;
                }
            }
        };
        let _ = tokio::time::timeout(ROLL_OUT, all).await;
    }
}

fn runs_old_pods(workload: &Value) -> bool {
    let count = |field: &str| workload["status"][field].as_i64().unwrap_or(0);
    let noticed = Some(count("observedGeneration")) >= workload["metadata"]["generation"].as_i64();
    !noticed || (count("readyReplicas") > 0 && count("updatedReplicas") < count("replicas"))
}

fn about(id: &ObjectId, fault: Fault) -> Fault {
    // The API server's message may quote what it was sent.
    let words = if id.kind == "Secret"
        && fault.code.is_some_and(|code| code != 403)
        && !fault.message.starts_with("It ")
    {
        "The cluster refused it."
    } else {
        &fault.message
    };
    Fault {
        message: format!("{} {}: {words}", id.kind, id.label()),
        code: fault.code.map(|code| if code == 404 { 422 } else { code }),
    }
}
