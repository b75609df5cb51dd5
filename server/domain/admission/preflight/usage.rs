//! What one object takes of a quota.

use serde_json::Value;

use crate::domain::{
    manifest::{items, text},
    quantity::Quantity,
    resources::{self, Resources},
};

/// The quantities in a map, whether they are written as text or as numbers.
pub fn amounts(map: &Value) -> Resources {
    let pairs = map.as_object().into_iter().flatten();
    pairs.filter_map(|(key, amount)| Some((key.clone(), serde_json::from_value(amount.clone()).ok()?))).collect()
}

/// Init containers run one at a time, each beside the sidecars that started before it.
pub fn pod_total(spec: &Value, side: &str) -> Resources {
    let (mut running, mut peak) = (Resources::new(), Resources::new());
    for container in items(&spec["initContainers"]) {
        let mut together = running.clone();
        resources::add(&mut together, &amounts(&container["resources"][side]));
        peak = resources::largest(&peak, &together);
        if container["restartPolicy"] == "Always" {
            running = together;
        }
    }
    items(&spec["containers"]).iter().for_each(|it| resources::add(&mut running, &amounts(&it["resources"][side])));
    let mut total = resources::largest(&running, &peak);
    total.extend(amounts(&spec["resources"][side]));
    resources::add(&mut total, &amounts(&spec["overhead"]));
    total
}

/// Under the keys of a ResourceQuota, as [`resources::canonical`] spells them. Null takes nothing.
pub fn usage(object: &Value, group: &str, resource: &str) -> Resources {
    let (mut usage, spec, one) = (Resources::new(), &object["spec"], Quantity::units(1));
    if object.is_null() {
        return usage;
    } else if !group.is_empty() {
        return [(format!("count/{resource}.{group}"), one)].into();
    }
    usage.extend([(format!("count/{resource}"), one), (resource.to_owned(), one)]);
    match resource {
        "pods" => {
            for side in ["requests", "limits"] {
                usage
                    .extend(pod_total(spec, side).into_iter().map(|(name, amount)| (format!("{side}.{name}"), amount)));
            }
        }
        "persistentvolumeclaims" => {
            let size = resources::amount(&amounts(&spec["resources"]["requests"]), "storage");
            let class = spec["storageClassName"].as_str().map(|class| format!("{class}.storageclass.storage.k8s.io/"));
            for prefix in class.into_iter().chain([String::new()]) {
                usage.extend([(format!("{prefix}requests.storage"), size), (format!("{prefix}{resource}"), one)]);
            }
        }
        "services" if matches!(text(&spec["type"]), "NodePort" | "LoadBalancer") => {
            let balanced = spec["type"] == "LoadBalancer";
            let allocates = !balanced || spec["allocateLoadBalancerNodePorts"] != false;
            let ports = items(&spec["ports"]).iter().filter(|port| allocates || !port["nodePort"].is_null()).count();
            usage.insert("services.nodeports".into(), Quantity::units(ports as i64));
            usage.insert("services.loadbalancers".into(), Quantity::units(balanced.into()));
        }
        _ => {}
    }
    usage
}
