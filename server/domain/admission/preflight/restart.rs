//! What becomes of running pods when they are made again, as after a drain.
//!
//! A pod that is made again starts from its template. So it gets the defaults of today, and not
//! those that the running one was given.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    Checked, World, chain,
    expand::{self, Batch},
    with_api_defaults,
};
use crate::domain::{
    admission::{Attempt, Identity},
    bundles::{kind_of, name_of},
    manifest::{items, text},
    quota::usage,
};

/// Owner references can be written to form a ring.
const MOST_OWNERS: usize = 5;

/// The pods and workloads of one namespace.
pub(crate) struct Running<'l> {
    live: &'l [Value],
    by_uid: HashMap<&'l str, &'l Value>,
}

impl<'l> Running<'l> {
    /// Objects of other kinds are passed over.
    pub fn new(live: &'l [Value]) -> Self {
        Self { live, by_uid: live.iter().map(|it| (text(&it["metadata"]["uid"]), it)).collect() }
    }

    fn controller_of(&self, object: &Value) -> Option<&'l Value> {
        let owners = items(&object["metadata"]["ownerReferences"]);
        let controller = owners.iter().find(|owner| owner["controller"] == true)?;
        self.by_uid.get(text(&controller["uid"])).copied()
    }

    /// The workload that a pod comes from, or the pod itself.
    pub fn source_of<'o>(&self, pod: &'o Value) -> &'o Value
    where
        'l: 'o,
    {
        let owners = std::iter::successors(Some(pod), |object| self.controller_of(object));
        owners.take(MOST_OWNERS).last().unwrap_or(pod)
    }

    /// What would make pods again. CronJobs come last, since theirs take only what room is left.
    pub fn sources(&self) -> Vec<&'l Value> {
        let is_over = |object: &Value| {
            let is_end = |it: &Value| {
                matches!(text(&it["type"]), "Complete" | "Failed") && it["status"] == "True"
            };
            let is_done = items(&object["status"]["conditions"]).iter().any(is_end);
            is_done
                || usage::has_finished(object)
                || !object["metadata"]["deletionTimestamp"].is_null()
        };
        let mut sources: Vec<_> = self
            .live
            .iter()
            .filter(|it| self.controller_of(it).is_none() && !is_over(it))
            .collect();
        sources.sort_by_key(|source| kind_of(source) == "CronJob");
        sources
    }

    /// The outcome for the pods of each source.
    pub fn restart(&self, mut world: World) -> Vec<Checked> {
        let mut outcomes = Vec::new();
        for source in self.sources() {
            if let Some((attempt, batch)) = next_pod(source, &world) {
                outcomes.push(chain::admit(attempt, Some(batch), &mut world).0);
            }
        }
        outcomes
    }
}

/// The next pod of a source, as policies would see it. None where it makes none.
pub(crate) fn remade(source: &Value, world: &World) -> Option<Attempt> {
    next_pod(source, world).map(|(attempt, _)| super::as_validated(attempt, world))
}

fn next_pod(source: &Value, world: &World) -> Option<(Attempt, Batch)> {
    let (pod, batch, by) = if kind_of(source) == "Pod" {
        let live = &source["metadata"];
        let metadata = json!({"name": live["name"], "namespace": live["namespace"], "labels": live["labels"], "annotations": live["annotations"]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": source["spec"]});
        (pod, Batch::single(format!("Pod/{}", name_of(source))), Identity::tenant())
    } else {
        let part = expand::parts(source, &Value::Null).into_iter().next()?;
        let batch = Batch { surge: 0, stored: part.controller != "CronJob", ..part.batch };
        (part.object, batch, Identity::controller(part.controller))
    };
    let attempt = Attempt::write(with_api_defaults(pod), Value::Null, &by, &world.catalog);
    (batch.count > 0).then_some((attempt, batch))
}
