//! The pods and claims that controllers would make for a workload.

use serde_json::{Value, json};

use super::with_api_defaults;
use crate::domain::{
    manifest::{items, text},
    quota::usage,
};

/// How many of one object a controller makes.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The workload, as `Kind/name`.
    pub made_by: String,
    pub count: u64,
    /// How many more exist for a while during a roll-out.
    pub surge: u64,
    /// Those that the workload has now and gives up: one of them, and their number.
    pub replaces: Option<(Value, u64)>,
    /// This write starts a roll-out.
    pub rolls: bool,
    /// The workload itself was admitted.
    pub stored: bool,
    pub caveat: Option<&'static str>,
}

impl Batch {
    pub fn single(made_by: String) -> Self {
        Self {
            made_by,
            count: 1,
            surge: 0,
            replaces: None,
            rolls: false,
            stored: true,
            caveat: None,
        }
    }
}

pub struct Part<'a> {
    pub object: Value,
    pub batch: Batch,
    /// What [`super::Identity::controller`] knows its maker by.
    pub controller: &'a str,
}

const CLAIM: &str = "PersistentVolumeClaim";

/// The map that holds the template, and how many pods run at once.
fn pods(workload: &Value) -> Option<(&Value, u64)> {
    let count = match (text(&workload["apiVersion"]).split('/').next()?, text(&workload["kind"])) {
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") | ("v1", "ReplicationController") => {
            workload["spec"]["replicas"].as_u64()?
        }
        ("apps", "DaemonSet") => usage::wanted(workload).max(1),
        ("batch", "Job" | "CronJob") => usage::wanted(workload),
        _ => return None,
    };
    Some((usage::pods_spec(workload), count))
}

fn made(kind: &str, name: String, template: &Value, workload: &Value) -> Value {
    let (owner, from) = (&workload["metadata"], &template["metadata"]);
    let controller = match text(&workload["kind"]) {
        "Deployment" => "ReplicaSet",
        "CronJob" => "Job",
        other => other,
    };
    let owners = json!([{"apiVersion": workload["apiVersion"], "kind": controller, "name": owner["name"], "controller": true}]);
    let metadata = json!({
        "name": name, "namespace": owner["namespace"], "labels": from["labels"], "annotations": from["annotations"],
        "ownerReferences": (kind == "Pod").then_some(owners),
    });
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": template["spec"]})
}

/// The claims of a pod's ephemeral volumes. There is one of each for every pod of `pods`.
fn ephemeral_claims(pod: &Value, name: &str, pods: &Batch) -> Vec<Part<'static>> {
    let part = |(volume, template)| {
        let replaces = pods.replaces.as_ref().and_then(|(old, count)| {
            let (_, template) =
                usage::ephemeral_claims(&old["spec"]).find(|(known, _)| *known == volume)?;
            Some((template.clone(), *count))
        });
        let batch = Batch { replaces, caveat: None, ..pods.clone() };
        Part {
            object: made(CLAIM, format!("{name}-{volume}"), template, pod),
            batch,
            controller: "ephemeral-volume",
        }
    };
    usage::ephemeral_claims(&pod["spec"]).map(part).collect()
}

/// `old` is the workload as it exists, or null.
pub fn parts<'a>(workload: &'a Value, old: &Value) -> Vec<Part<'a>> {
    let metadata = &workload["metadata"];
    let (kind, name) =
        (text(&workload["kind"]), text(metadata.get("name").unwrap_or(&metadata["generateName"])));
    let single = Batch::single(format!("{kind}/{name}"));
    if kind == "Pod" && workload["apiVersion"] == "v1" && old.is_null() {
        return ephemeral_claims(workload, name, &single);
    }
    let Some((spec, count)) = pods(workload).filter(|(spec, _)| spec["template"].is_object())
    else {
        return Vec::new();
    };
    let (first, before) = (format!("{name}-0"), pods(old));
    let pod = |spec: &Value| made("Pod", first.clone(), &spec["template"], workload);
    let batch = Batch {
        count,
        surge: usage::surge(workload, count),
        replaces: before.map(|(spec, count)| {
            // What the quota refused earlier takes none of it.
            let running = old["status"].get("observedGeneration").filter(|_| kind != "DaemonSet");
            (
                with_api_defaults(pod(spec)),
                running.map_or(count, |_| old["status"]["replicas"].as_u64().unwrap_or(0)),
            )
        }),
        rolls: before.is_some_and(|(old, _)| old["template"] != spec["template"]),
        caveat: (kind == "DaemonSet")
            .then_some("A DaemonSet has a pod on each node, and each counts against the quota."),
        ..single.clone()
    };
    let more = count.saturating_sub(before.map_or(0, |(_, count)| count));
    let lasting =
        items(&spec["volumeClaimTemplates"]).iter().filter(|_| more > 0).map(|template| Part {
            object: made(
                CLAIM,
                format!("{}-{first}", text(&template["metadata"]["name"])),
                template,
                workload,
            ),
            batch: Batch { count: more, ..single.clone() },
            controller: kind,
        });
    let object = pod(spec);
    let ephemeral = ephemeral_claims(&object, &first, &batch);
    [Part { object, batch, controller: kind }].into_iter().chain(lasting).chain(ephemeral).collect()
}
