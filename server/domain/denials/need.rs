//! The quota that a stuck workload needs for all of its pods, and whether it has them by now.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Amounts;
use crate::domain::{
    DateTime,
    bundles::{kind_of, name_of},
    quantity::Quantity,
    resources::{self, Resources, amount, largest},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub missing: u64,
    /// The pods that a rolling update runs on top.
    pub surge: u64,
    /// The namespace's use once they all run, in each resource that they add to.
    pub totals: Resources,
}

/// What the cluster holds that bears on a workload's need.
pub struct Stock<'a> {
    /// The object that says how many pods there should be.
    pub workload: &'a Value,
    pub pods: &'a [Value],
    pub claims: &'a [Value],
    pub limit_ranges: &'a [Value],
    pub quota: &'a Value,
}

pub fn parsed(amounts: &Amounts) -> Resources {
    amounts.iter().filter_map(|(key, amount)| Some((resources::canonical(key), amount.parse().ok()?))).collect()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn times(amounts: &Resources, count: u64) -> Resources {
    amounts.iter().map(|(key, amount)| (key.clone(), amount.times(count))).collect()
}

fn less(first: &Resources, second: &Resources) -> Resources {
    first.iter().map(|(key, whole)| (key.clone(), whole.minus(amount(second, key)))).collect()
}

fn side(amounts: &Value, side: &str) -> Resources {
    resources::reported(amounts, |key| format!("{side}.{key}"))
}

/// A request defaults to the container's own limit before it does to a LimitRange's.
fn container(container: &Value, defaults: &Resources) -> Resources {
    let (requests, limits) = (&container["resources"]["requests"], &container["resources"]["limits"]);
    let layers = [side(limits, "requests"), side(limits, "limits"), side(requests, "requests")];
    defaults.clone().into_iter().chain(layers.into_iter().flatten()).collect()
}

/// What a quota counts of one pod. Init containers run one at a time, beside the sidecars that came before.
fn pod(spec: &Value, defaults: &Resources) -> Resources {
    let (mut running, mut peak) = (Resources::new(), Resources::new());
    for init in each(&spec["initContainers"]) {
        let mut meanwhile = running.clone();
        resources::add(&mut meanwhile, &container(init, defaults));
        peak = largest(&peak, &meanwhile);
        if init["restartPolicy"] == "Always" {
            running = meanwhile;
        }
    }
    each(&spec["containers"]).for_each(|one| resources::add(&mut running, &container(one, defaults)));
    let mut all = largest(&running, &peak);
    all.extend(["requests", "limits"].into_iter().flat_map(|name| side(&spec["resources"][name], name)));
    resources::add(&mut all, &side(&spec["overhead"], "requests"));
    all.extend(["pods", "count/pods"].map(|key| (key.into(), Quantity::units(1))));
    let ephemeral = each(&spec["volumes"]).map(|volume| &volume["ephemeral"]["volumeClaimTemplate"]);
    ephemeral.filter(|template| template.is_object()).for_each(|template| resources::add(&mut all, &claim(template)));
    all
}

fn claim(claim: &Value) -> Resources {
    let mut all = side(&claim["spec"]["resources"]["requests"], "requests");
    all.insert("persistentvolumeclaims".into(), Quantity::units(1));
    if let Some(class) = claim["spec"]["storageClassName"].as_str() {
        all.extend(
            all.clone().into_iter().map(|(key, size)| (format!("{class}.storageclass.storage.k8s.io/{key}"), size)),
        );
    }
    all.insert("count/persistentvolumeclaims".into(), Quantity::units(1));
    all
}

/// How many pods it should have at once.
fn wanted(workload: &Value) -> u64 {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let job = |spec: &Value, done: u64| {
        let left = spec["completions"].as_u64().map_or(u64::MAX, |all| all.saturating_sub(done));
        spec["parallelism"].as_u64().unwrap_or(1).min(left)
    };
    match kind_of(workload) {
        "DaemonSet" => status["desiredNumberScheduled"].as_u64().unwrap_or(0),
        "Job" => job(spec, status["succeeded"].as_u64().unwrap_or(0)),
        "CronJob" => job(&spec["jobTemplate"]["spec"], 0),
        _ => spec["replicas"].as_u64().unwrap_or(1),
    }
}

fn surge(workload: &Value, wanted: u64) -> u64 {
    let strategy = if kind_of(workload) == "Deployment" { "strategy" } else { "updateStrategy" };
    let surge = &workload["spec"][strategy]["rollingUpdate"]["maxSurge"];
    let percent = || surge.as_str()?.strip_suffix('%')?.parse::<u64>().ok();
    surge.as_u64().or_else(|| Some(wanted.saturating_mul(percent()?).div_ceil(100))).unwrap_or(0)
}

impl Stock<'_> {
    /// `requested` is from the refusal, which also counts what webhooks add to a pod.
    pub fn need(&self, requested: &Resources) -> Need {
        let spec = &self.workload["spec"];
        let template = spec.pointer("/jobTemplate/spec/template").unwrap_or(&spec["template"]);
        let ranges = self.limit_ranges.iter().flat_map(|range| each(&range["spec"]["limits"]));
        let defaults = (ranges.filter(|limit| limit["type"] == "Container")).flat_map(|limit| {
            side(&limit["default"], "limits").into_iter().chain(side(&limit["defaultRequest"], "requests"))
        });
        let mut one = pod(&template["spec"], &defaults.collect());
        for (key, size) in one.iter_mut().filter(|(key, _)| !key.contains("storage") || key.contains("ephemeral")) {
            *size = amount(requested, key).max(*size);
        }
        let live =
            self.pods.iter().filter(|pod| !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")));
        let (mut held, mut present) = (Resources::new(), 0);
        for running in live {
            resources::add(&mut held, &pod(&running["spec"], &Resources::new()));
            present += 1;
        }
        let wanted = wanted(self.workload);
        let (surge, missing) = (surge(self.workload, wanted), wanted.saturating_sub(present));
        let peak = wanted.saturating_add(surge);
        // Pods of an earlier template give back what they hold only as they are replaced.
        let mut more = largest(&times(&one, peak.saturating_sub(present)), &less(&times(&one, peak), &held));
        for template in each(&spec["volumeClaimTemplates"]) {
            let stem = format!("{}-{}-", name_of(template), name_of(self.workload));
            let ordinal = |claim: &Value| name_of(claim).strip_prefix(&stem)?.parse::<u64>().ok();
            let made = self.claims.iter().filter_map(ordinal).filter(|ordinal| *ordinal < wanted).count();
            resources::add(&mut more, &times(&claim(template), wanted.saturating_sub(made as u64)));
        }
        let used = resources::reported(&self.quota["status"]["used"], resources::canonical);
        let more = largest(&more, requested).into_iter().filter(|(_, more)| !more.is_zero());
        let totals =
            more.filter_map(|(key, more)| Some((used.get(&key)?.plus(more), key)).map(|(all, key)| (key, all)));
        Need { missing, surge, totals: totals.collect() }
    }
}

/// Whether the object that kept trying has got what it was refused at `refused_at`.
pub fn is_met(owner: &Value, refused_at: DateTime) -> bool {
    let status = &owner["status"];
    let has = |field: &str| status[field].as_u64().unwrap_or(0) >= wanted(owner);
    let current = status["observedGeneration"].as_u64() >= owner["metadata"]["generation"].as_u64();
    match kind_of(owner) {
        "Pod" => status["phase"] != "Pending",
        "Job" => has("active") || each(&status["conditions"]).any(|condition| condition["status"] == "True"),
        "CronJob" => {
            let last = status["lastScheduleTime"].as_str().and_then(|time| time.parse::<DateTime>().ok());
            last.is_some_and(|last| last > refused_at)
        }
        "DaemonSet" => current && has("currentNumberScheduled"),
        "Deployment" => current && has("updatedReplicas"),
        _ => current && has("replicas"),
    }
}
