//! The pods and claims that a workload's controller would make.

use serde_json::{Value, json};

use super::with_api_defaults;
use crate::domain::manifest::{items, text};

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

pub struct Part {
    pub object: Value,
    pub batch: Batch,
}

/// The map that holds the template, and how many pods run at once.
fn pods(workload: &Value) -> Option<(&Value, u64)> {
    let spec = &workload["spec"];
    let at_once =
        |job: &Value| job["parallelism"].as_u64().unwrap_or(1).min(job["completions"].as_u64().unwrap_or(u64::MAX));
    match (text(&workload["apiVersion"]).split('/').next()?, text(&workload["kind"])) {
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") | ("v1", "ReplicationController") => {
            Some((spec, spec["replicas"].as_u64()?))
        }
        ("apps", "DaemonSet") => {
            Some((spec, workload["status"]["desiredNumberScheduled"].as_u64().unwrap_or(1).max(1)))
        }
        ("batch", "Job") => Some((spec, at_once(spec))),
        ("batch", "CronJob") => Some((&spec["jobTemplate"]["spec"], at_once(&spec["jobTemplate"]["spec"]))),
        _ => None,
    }
}

/// A percentage rounds up.
fn surge(spec: &Value, replicas: u64) -> u64 {
    let most = &spec.get("strategy").unwrap_or(&spec["updateStrategy"])["rollingUpdate"]["maxSurge"];
    let percent = text(most).strip_suffix('%').and_then(|number| number.parse::<u64>().ok());
    percent.map(|percent| replicas.saturating_mul(percent).div_ceil(100)).or(most.as_u64()).unwrap_or(0).min(replicas)
}

fn made(kind: &str, name: String, template: &Value, workload: &Value) -> Value {
    let (owner, from) = (&workload["metadata"], &template["metadata"]);
    let controller = match text(&workload["kind"]) {
        "Deployment" => "ReplicaSet",
        "CronJob" => "Job",
        other => other,
    };
    let owners =
        json!([{"apiVersion": workload["apiVersion"], "kind": controller, "name": owner["name"], "controller": true}]);
    let metadata = json!({
        "name": name, "namespace": owner["namespace"], "labels": from["labels"], "annotations": from["annotations"],
        "ownerReferences": (kind == "Pod").then_some(owners),
    });
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": template["spec"]})
}

/// `old` is the workload as it exists, or null.
pub fn parts(workload: &Value, old: &Value) -> Vec<Part> {
    let Some((spec, count)) = pods(workload).filter(|(spec, _)| spec["template"].is_object()) else {
        return Vec::new();
    };
    let metadata = &workload["metadata"];
    let (kind, name) = (text(&workload["kind"]), text(metadata.get("name").unwrap_or(&metadata["generateName"])));
    let pod = |spec: &Value| made("Pod", format!("{name}-0"), &spec["template"], workload);
    let before = pods(old);
    let batch = Batch {
        made_by: format!("{kind}/{name}"),
        count,
        surge: surge(spec, count),
        replaces: before.map(|(spec, count)| {
            // What the quota refused earlier takes none of it.
            let running = old["status"].get("observedGeneration").filter(|_| kind != "DaemonSet");
            (with_api_defaults(pod(spec)), running.map_or(count, |_| old["status"]["replicas"].as_u64().unwrap_or(0)))
        }),
        rolls: before.is_some_and(|(old, _)| old["template"] != spec["template"]),
        stored: true,
        caveat: (kind == "DaemonSet")
            .then_some("A DaemonSet has a pod on each node, and each counts against the quota."),
    };
    let more = count.saturating_sub(before.map_or(0, |(_, count)| count));
    let claims = items(&spec["volumeClaimTemplates"]).iter().filter(|_| more > 0).map(|template| Part {
        object: made(
            "PersistentVolumeClaim",
            format!("{}-{name}-0", text(&template["metadata"]["name"])),
            template,
            workload,
        ),
        batch: Batch { count: more, surge: 0, replaces: None, ..batch.clone() },
    });
    [Part { object: pod(spec), batch: batch.clone() }].into_iter().chain(claims).collect()
}
