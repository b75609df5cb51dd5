//! What the API server adds to a new object after the mutations, and before policies see it.
//!
//! What it would draw at random or from a pool has a fixed value of the same form here.

use serde_json::{Value, json};

use super::edit::{containers, each, fill, fill_at};
use crate::domain::{
    admission::Attempt,
    manifest::{Catalog, text},
    quota::usage::amounts,
};

const UID: &str = "00000000-0000-4000-8000-000000000000";
const CREATED: &str = "2000-01-01T00:00:00Z";
const NAME_SUFFIX: &str = "x7k2p";
const LONGEST_NAME_PREFIX: usize = 58;
const CLUSTER_IP: &str = "10.96.0.100";
const FIRST_NODE_PORT: usize = 30000;
const WITHOUT_GENERATION: [&str; 3] = ["", "autoscaling", "rbac.authorization.k8s.io"];

pub fn complete(attempt: &mut Attempt) {
    let (group, kind) = (attempt.group().to_owned(), attempt.kind().to_owned());
    let object = &mut attempt.object;
    let prefix =
        crate::domain::clipped(text(&object["metadata"]["generateName"]), LONGEST_NAME_PREFIX);
    let has_generation = !WITHOUT_GENERATION.contains(&group.as_str())
        || matches!(kind.as_str(), "Pod" | "ReplicationController");
    let metadata = json!({
        "name": format!("{prefix}{NAME_SUFFIX}"), "uid": UID, "creationTimestamp": CREATED,
        "generation": has_generation.then_some(1),
    });
    fill(object, json!({"metadata": metadata}));
    attempt.request["name"] = object["metadata"]["name"].clone();
    if !Catalog::is_built_in(&group) {
        return;
    }
    match kind.as_str() {
        "Job" if object["spec"]["manualSelector"] != true => select_its_pods(object),
        "Service" if object["spec"]["type"] != "ExternalName" => allocate(object),
        "DaemonSet" => {
            fill(
                object,
                json!({"metadata": {"annotations": {"deprecated.daemonset.template.generation": "1"}}}),
            );
        }
        _ => {}
    }
    if let Some(status) = first_status(&kind, object) {
        object["status"] = status;
    }
}

fn select_its_pods(job: &mut Value) {
    let name = &job["metadata"]["name"];
    let labels = json!({
        "batch.kubernetes.io/controller-uid": UID, "batch.kubernetes.io/job-name": name,
        "controller-uid": UID, "job-name": name,
    });
    let selector = json!({"matchLabels": {"batch.kubernetes.io/controller-uid": UID}});
    fill(
        job,
        json!({"spec": {"selector": selector, "template": {"metadata": {"labels": labels}}}}),
    );
    if job["metadata"]["labels"].is_null() {
        job["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"].clone();
    }
}

fn allocate(service: &mut Value) {
    let spec = &service["spec"];
    let address = spec["clusterIP"].as_str().unwrap_or(CLUSTER_IP);
    let has_node_ports =
        spec["type"] == "NodePort" || spec["allocateLoadBalancerNodePorts"] == true;
    let addresses = json!({"clusterIP": address, "clusterIPs": [address], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack"});
    fill_at(service, "/spec", addresses);
    for (index, port) in each(service, "/spec/ports").enumerate().filter(|_| has_node_ports) {
        fill(port, json!({"nodePort": FIRST_NODE_PORT + index}));
    }
}

fn first_status(kind: &str, object: &Value) -> Option<Value> {
    let counts = match kind {
        "Pod" => return Some(json!({"phase": "Pending", "qosClass": qos_class(&object["spec"])})),
        "PersistentVolumeClaim" => return Some(json!({"phase": "Pending"})),
        "Service" | "Ingress" => return Some(json!({"loadBalancer": {}})),
        "Deployment" | "Job" | "CronJob" => "",
        "ReplicaSet" | "ReplicationController" => "replicas",
        "StatefulSet" => "replicas availableReplicas",
        "DaemonSet" => {
            "currentNumberScheduled numberMisscheduled desiredNumberScheduled numberReady"
        }
        "PodDisruptionBudget" => "disruptionsAllowed currentHealthy desiredHealthy expectedPods",
        "HorizontalPodAutoscaler" if object["apiVersion"] == "autoscaling/v1" => {
            "currentReplicas desiredReplicas"
        }
        "HorizontalPodAutoscaler" => {
            return Some(json!({"desiredReplicas": 0, "currentMetrics": null}));
        }
        _ => return None,
    };
    Some(counts.split_whitespace().map(|count| (count, 0)).collect())
}

fn qos_class(spec: &Value) -> &'static str {
    let holders: Vec<_> =
        if spec["resources"].is_object() { vec![spec] } else { containers(spec).collect() };
    let mut pairs = Vec::new();
    for holder in holders {
        let [requests, limits] =
            ["requests", "limits"].map(|side| amounts(&holder["resources"][side]));
        for resource in ["cpu", "memory"] {
            pairs.push(
                [&requests, &limits]
                    .map(|side| side.get(resource).copied().filter(|it| !it.is_zero())),
            );
        }
    }
    if pairs.iter().flatten().all(Option::is_none) {
        "BestEffort"
    } else if pairs.iter().all(|[request, limit]| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
