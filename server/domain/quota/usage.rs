//! What Kubernetes counts against a quota: of one object, and of how many pods for a workload.

use serde_json::Value;

use crate::domain::{
    manifest::{items, text},
    quota::{
        quantity::Quantity,
        resources::{self, COMPUTE, Resources, amount},
    },
};

const ONE: Quantity = Quantity::units(1);
/// Older than `storageClassName`, and still read before it.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// The quantities in a map, whether they are written as text or as numbers.
pub fn amounts(map: &Value) -> Resources {
    let pairs = map.as_object().into_iter().flatten();
    pairs
        .filter_map(|(key, amount)| {
            Some((key.clone(), serde_json::from_value(amount.clone()).ok()?))
        })
        .collect()
}

/// Under the keys of a ResourceQuota, as [`resources::canonical`] spells them. Null takes nothing.
pub fn of(object: &Value, group: &str, resource: &str) -> Resources {
    let mut usage = match (group, resource) {
        _ if object.is_null() => return Resources::new(),
        ("", "pods") => pod(object),
        ("", "persistentvolumeclaims") => claim(object),
        ("", "services") => service(&object["spec"]),
        ("", _) => [(resource.to_owned(), ONE)].into(),
        _ => return [(format!("count/{resource}.{group}"), ONE)].into(),
    };
    usage.insert(format!("count/{resource}"), ONE);
    usage
}

pub fn has_finished(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

/// A pod's `requests` or `limits`, without its overhead: what it states for itself, or else its
/// containers' peak.
pub fn stated(pod_spec: &Value, side: &str) -> Resources {
    let (mut running, mut peak) = (Resources::new(), Resources::new());
    // Init containers run one at a time, each beside the sidecars that started before it.
    for container in items(&pod_spec["initContainers"]) {
        let mut together = running.clone();
        resources::add(&mut together, &amounts(&container["resources"][side]));
        peak = resources::largest(&peak, &together);
        if container["restartPolicy"] == "Always" {
            running = together;
        }
    }
    for container in items(&pod_spec["containers"]) {
        resources::add(&mut running, &amounts(&container["resources"][side]));
    }
    let mut total = resources::largest(&running, &peak);
    total.extend(amounts(&pod_spec["resources"][side]));
    total
}

/// Without the claims of its ephemeral volumes, which are objects of their own.
pub fn pod(pod: &Value) -> Resources {
    if has_finished(pod) {
        return Resources::new();
    }
    let (spec, overhead) = (&pod["spec"], amounts(&pod["spec"]["overhead"]));
    let mut requests = stated(spec, "requests");
    resources::add(&mut requests, &overhead);
    let requests =
        requests.into_iter().map(|(name, request)| (format!("requests.{name}"), request));
    // Huge pages and devices count by their request alone, and overhead sets no limit where there
    // is none.
    let limits = stated(spec, "limits")
        .into_iter()
        .filter(|(name, limit)| COMPUTE.contains(&&**name) && !limit.is_zero());
    let limits = limits
        .map(|(name, limit)| (format!("limits.{name}"), limit.plus(amount(&overhead, &name))));
    requests.chain(limits).chain([("pods".into(), ONE)]).collect()
}

/// Of a claim or a claim's template. One whose growth was taken back counts as what it was given.
pub fn claim(claim: &Value) -> Resources {
    let sizes = [&claim["spec"]["resources"]["requests"], &claim["status"]["allocatedResources"]];
    let [asked, given] = sizes.map(|sizes| amount(&amounts(sizes), "storage"));
    let class = text(
        claim["metadata"]["annotations"]
            .get(CLASS_ANNOTATION)
            .unwrap_or(&claim["spec"]["storageClassName"]),
    );
    let by_class = (!class.is_empty()).then(|| format!("{class}.storageclass.storage.k8s.io/"));
    let under = |prefix: String| {
        [
            (format!("{prefix}requests.storage"), asked.max(given)),
            (format!("{prefix}persistentvolumeclaims"), ONE),
        ]
    };
    by_class.into_iter().chain([String::new()]).flat_map(under).collect()
}

fn service(spec: &Value) -> Resources {
    let mut usage = Resources::from([("services".to_owned(), ONE)]);
    let balanced = spec["type"] == "LoadBalancer";
    if balanced || spec["type"] == "NodePort" {
        let allocates = !balanced || spec["allocateLoadBalancerNodePorts"] != false;
        let ports = items(&spec["ports"])
            .iter()
            .filter(|port| allocates || !port["nodePort"].is_null())
            .count();
        usage.insert("services.nodeports".into(), Quantity::units(ports as i64));
        usage.insert("services.loadbalancers".into(), Quantity::units(balanced.into()));
    }
    usage
}

/// The name of each ephemeral volume, and the template of the claim that comes and goes with the
/// pod.
pub fn ephemeral_claims(pod_spec: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let volumes = items(&pod_spec["volumes"]).iter();
    let templates =
        volumes.map(|volume| (text(&volume["name"]), &volume["ephemeral"]["volumeClaimTemplate"]));
    templates.filter(|(_, template)| template.is_object())
}

/// The map that holds a workload's pod template and its counts.
pub fn pods_spec(workload: &Value) -> &Value {
    if workload["kind"] == "CronJob" {
        &workload["spec"]["jobTemplate"]["spec"]
    } else {
        &workload["spec"]
    }
}

/// How many pods a workload should have at once. A DaemonSet has none until its controller has
/// counted the nodes.
pub fn wanted(workload: &Value) -> u64 {
    let (spec, status) = (pods_spec(workload), &workload["status"]);
    match text(&workload["kind"]) {
        "DaemonSet" => status["desiredNumberScheduled"].as_u64().unwrap_or(0),
        "Job" | "CronJob" => {
            let done = status["succeeded"].as_u64().unwrap_or(0);
            let left =
                spec["completions"].as_u64().map_or(u64::MAX, |all| all.saturating_sub(done));
            spec["parallelism"].as_u64().unwrap_or(1).min(left)
        }
        _ => spec["replicas"].as_u64().unwrap_or(1),
    }
}

/// How many pods a rolling update runs on top of `wanted`. A percentage rounds up, and no pod gets
/// two successors.
pub fn surge(workload: &Value, wanted: u64) -> u64 {
    let strategy = &workload["spec"]
        [if workload["kind"] == "Deployment" { "strategy" } else { "updateStrategy" }];
    if matches!(text(&strategy["type"]), "Recreate" | "OnDelete") {
        return 0;
    }
    let most = &strategy["rollingUpdate"]["maxSurge"];
    let percent = text(most).strip_suffix('%').and_then(|number| number.parse::<u64>().ok());
    percent
        .map(|percent| wanted.saturating_mul(percent).div_ceil(100))
        .or(most.as_u64())
        .unwrap_or(0)
        .min(wanted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::quota::resources::in_words;

    #[test]
    fn overhead_adds_to_requests_and_to_the_limits_that_are_set() {
        let resources = json!({"requests": {"cpu": 1, "a.io/gpu": 1}, "limits": {"memory": "1Gi", "a.io/gpu": 1}});
        let spec = json!({"containers": [{"resources": resources}], "overhead": {"cpu": "250m", "memory": "512Mi"}});
        assert_eq!(
            in_words(&pod(&json!({"spec": spec}))),
            "limits.memory 1.5Gi, pods 1, requests.a.io/gpu 1, requests.cpu 1.25, requests.memory \
             512Mi"
        );
        let finished = json!({"spec": spec, "status": {"phase": "Succeeded"}});
        assert_eq!(in_words(&of(&finished, "", "pods")), "count/pods 1");
    }

    #[test]
    fn a_claim_counts_under_the_class_that_kubernetes_reads() {
        let spec = |class| json!({"storageClassName": class, "resources": {"requests": {"storage": "1Gi"}}});
        let annotated =
            json!({"metadata": {"annotations": {CLASS_ANNOTATION: "old"}}, "spec": spec("new")});
        assert_eq!(
            in_words(&claim(&annotated)),
            "old.storageclass.storage.k8s.io/persistentvolumeclaims 1, \
             old.storageclass.storage.k8s.io/requests.storage 1Gi, persistentvolumeclaims 1, \
             requests.storage 1Gi"
        );
        let shrunk =
            json!({"spec": spec(""), "status": {"allocatedResources": {"storage": "3Gi"}}});
        assert_eq!(in_words(&claim(&shrunk)), "persistentvolumeclaims 1, requests.storage 3Gi");
    }

    #[test]
    fn a_surge_rounds_up_and_stops_at_the_replicas() {
        for (strategy, most, pods) in [
            ("RollingUpdate", json!("25%"), 2),
            ("RollingUpdate", json!("300%"), 5),
            ("RollingUpdate", json!(9), 5),
            ("Recreate", json!(1), 0),
        ] {
            let spec = json!({"strategy": {"type": strategy, "rollingUpdate": {"maxSurge": most}}});
            assert_eq!(surge(&json!({"kind": "Deployment", "spec": spec}), 5), pods, "{spec}");
        }
    }
}
