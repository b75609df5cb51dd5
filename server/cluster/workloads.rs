//! Follows an object to the workload that made it, measures what that lacks, and wakes its
//! controller.

use serde_json::Value;

use super::{Client, Fault, Kind, kinds};
use crate::domain::{
    DateTime,
    bundles::{self, kind_of, name_of, namespace_of},
    denials::{
        Cause, Workload,
        need::{self, Need, Stock},
    },
    quota::usage,
    values::{labels, names::dns_subdomain},
};

/// Owner references can be written to form a ring.
const MOST_OWNERS: usize = 5;
const MOST_SIBLINGS: usize = 200;
const READABLE: [Kind; 8] = [
    kinds::POD,
    kinds::REPLICA_SET,
    kinds::REPLICATION_CONTROLLER,
    kinds::DEPLOYMENT,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    kinds::JOB,
    kinds::CRON_JOB,
];

/// A live object and its owners.
pub struct Lineage {
    pub object: Value,
    /// The Deployment of a ReplicaSet.
    deployment: Option<Value>,
    /// The last owner, or the first custom resource, which Leasehold has no right to read.
    pub top: Workload,
    /// Where that is a custom resource, its other workloads that lack pods.
    pub(crate) siblings: Vec<Value>,
}

fn controller_of(object: &Value) -> Option<&Value> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["controller"] == true).or(owners.first())
}

impl Client {
    async fn workload(&self, namespace: &str, named: &Workload) -> Result<Option<Value>, Fault> {
        match READABLE
            .into_iter()
            .find(|kind| kind.name == named.kind() && dns_subdomain(named.name()).is_ok())
        {
            Some(kind) => self.get(kind, namespace, named.name()).await,
            None => Ok(None),
        }
    }

    /// None if the object is gone.
    pub async fn lineage(
        &self,
        namespace: &str,
        named: &Workload,
    ) -> Result<Option<Lineage>, Fault> {
        let Some(object) = self.workload(namespace, named).await? else { return Ok(None) };
        let (mut top, mut owners) = (named.clone(), Vec::new());
        while let Some(reference) =
            controller_of(owners.last().unwrap_or(&object)).filter(|_| owners.len() < MOST_OWNERS)
        {
            top = Workload::new(kind_of(reference), reference["name"].as_str().unwrap_or_default());
            let uid = reference["uid"].clone();
            match self
                .workload(namespace, &top)
                .await?
                .filter(|owner| owner["metadata"]["uid"] == uid)
            {
                Some(owner) => owners.push(owner),
                None => break,
            }
        }
        let mut siblings = Vec::new();
        if READABLE.iter().all(|kind| kind.name != top.kind()) {
            siblings = self.stuck_siblings(owners.last().unwrap_or(&object)).await?;
        }
        let deployment =
            owners.into_iter().next().filter(|owner| kind_of(owner) == kinds::DEPLOYMENT.name);
        Ok(Some(Lineage { object, deployment, top, siblings }))
    }

    async fn stuck_siblings(&self, workload: &Value) -> Result<Vec<Value>, Fault> {
        let owner_of = |object: &Value| controller_of(object).map(|owner| owner["uid"].clone());
        let mut siblings = self.list(kinds::DEPLOYMENT, namespace_of(workload)).await?;
        siblings.extend(self.list(kinds::STATEFUL_SET, namespace_of(workload)).await?);
        siblings.retain(|other| {
            let lacks_pods =
                other["status"]["replicas"].as_u64().unwrap_or(0) < usage::wanted(other);
            let is_another = other["metadata"]["uid"] != workload["metadata"]["uid"];
            lacks_pods && is_another && owner_of(other) == owner_of(workload)
        });
        siblings.truncate(MOST_SIBLINGS);
        Ok(siblings)
    }

    /// None unless the cause is the quota that Leasehold made.
    pub async fn need(&self, lineage: &Lineage, cause: &Cause) -> Result<Option<Need>, Fault> {
        let requested = match cause {
            Cause::Quota { quota: Some(name), requested, status_unknown: false, .. }
                if name == bundles::NAME =>
            {
                requested
            }
            _ => return Ok(None),
        };
        let workload = lineage.deployment.as_ref().unwrap_or(&lineage.object);
        let namespace = namespace_of(workload);
        let pods = self.pods_of(workload).await?;
        let has_claims = |workload: &Value| workload["spec"]["volumeClaimTemplates"].is_array();
        let claims = match has_claims(workload) || lineage.siblings.iter().any(has_claims) {
            true => self.list(kinds::CLAIM, namespace).await?,
            false => Vec::new(),
        };
        let limit_ranges = self.list(kinds::LIMIT_RANGE, namespace).await?;
        // Read after the pods, so that one made meanwhile is counted twice and not left out.
        let Some(quota) = self.get(kinds::QUOTA, namespace, bundles::NAME).await? else {
            return Ok(None);
        };
        let stock = Stock {
            workload,
            pods: &pods,
            claims: &claims,
            limit_ranges: &limit_ranges,
            quota: &quota,
        };
        let mut need = stock.need(&need::parsed(requested));
        for sibling in &lineage.siblings {
            stock.add_sibling(&mut need, sibling);
        }
        Ok(Some(need))
    }

    async fn pods_of(&self, workload: &Value) -> Result<Vec<Value>, Fault> {
        let selector = &workload["spec"]["selector"];
        if selector.is_null() {
            return Ok(Vec::new());
        }
        let pairs =
            selector.get("matchLabels").unwrap_or(selector).as_object().into_iter().flatten();
        let labels: Vec<_> =
            pairs.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
        let mut pods =
            self.list_labelled(kinds::POD, namespace_of(workload), &labels.join(",")).await?;
        let is_its = |owner: &str| match kind_of(workload) {
            "Deployment" => {
                owner.rsplit_once('-').is_some_and(|(stem, _)| stem == name_of(workload))
            }
            _ => owner == name_of(workload),
        };
        pods.retain(|pod| {
            controller_of(pod).and_then(|owner| owner["name"].as_str()).is_some_and(is_its)
        });
        Ok(pods)
    }

    /// Ends a controller's back-off, and leaves its template, and so its pods, as they are.
    pub async fn wake(&self, object: &Value, now: DateTime) -> Result<(), Fault> {
        self.annotate(object, labels::RETRY, &now.to_rfc3339()).await
    }
}
