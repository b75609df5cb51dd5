//! LimitRanges: the defaults that they give a pod, and the bounds that they set on pods and claims.

use serde_json::{Value, json};

use super::{
    Checked,
    edit::{containers, each, fill},
};
use crate::domain::{
    manifest::{items, text},
    quota::{
        quantity::Quantity,
        resources::Resources,
        usage::{amounts, stated},
    },
};

fn of_type<'a>(ranges: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    ranges
        .iter()
        .flat_map(|range| items(&range["spec"]["limits"]))
        .filter(move |limit| limit["type"] == kind)
}

/// A default limit falls back on the maximum, and a default request on the limit and then the
/// minimum.
pub fn give_defaults(pod: &mut Value, ranges: &[Value]) {
    for range in of_type(ranges, "Container") {
        let first_of = |fields: &[&str]| {
            let found = fields.iter().rev().flat_map(|field| amounts(&range[field]));
            let found: Value =
                found.map(|(resource, amount)| (resource, amount.canonical())).collect();
            Some(found).filter(|found| *found != json!({}))
        };
        let limits = first_of(&["default", "max"]);
        let defaults = json!({"resources": {"limits": limits, "requests": first_of(&["defaultRequest", "default", "max", "min"])}});
        for list in ["/spec/initContainers", "/spec/containers"] {
            each(pod, list).for_each(|container| fill(container, defaults.clone()));
        }
    }
}

/// The faults of a pod's resources for which the API server refuses it whatever the namespace.
pub fn validate(pod_spec: &Value, checked: &mut Checked) {
    for container in containers(pod_spec) {
        let (name, resources) = (text(&container["name"]), &container["resources"]);
        let limits = amounts(&resources["limits"]);
        for (resource, request) in amounts(&resources["requests"]) {
            if let Some(limit) = limits.get(&resource).filter(|limit| request > **limit) {
                checked.refuse(
                    format!(
                        "container {name} requests {request} {resource}, which must be less than \
                         or equal to its {resource} limit of {limit}"
                    ),
                    format!(
                        "Set limits.{resource} to {request} or more. A limit that the file does \
                         not set is the namespace's default."
                    ),
                );
            }
        }
    }
}

pub fn check_pod(pod: &Value, ranges: &[Value], checked: &mut Checked) {
    for range in of_type(ranges, "Container") {
        for container in containers(&pod["spec"]) {
            let [requests, limits] =
                ["requests", "limits"].map(|side| amounts(&container["resources"][side]));
            check(
                range,
                &format!("container {}", text(&container["name"])),
                &requests,
                &limits,
                checked,
            );
        }
    }
    for range in of_type(ranges, "Pod") {
        check(
            range,
            "the pod",
            &stated(&pod["spec"], "requests"),
            &stated(&pod["spec"], "limits"),
            checked,
        );
    }
}

/// A claim has no limit: its request meets both bounds.
pub fn check_claim(claim: &Value, ranges: &[Value], checked: &mut Checked) {
    let requests = amounts(&claim["spec"]["resources"]["requests"]);
    of_type(ranges, "PersistentVolumeClaim")
        .for_each(|range| check(range, "the claim", &requests, &requests, checked));
}

fn check(
    range: &Value,
    who: &str,
    requests: &Resources,
    limits: &Resources,
    checked: &mut Checked,
) {
    let kind = text(&range["type"]);
    let found = |amount: Option<&Quantity>| amount.map_or("none".into(), Quantity::to_string);
    for (resource, least) in amounts(&range["min"]) {
        let lowest = requests
            .get(&resource)
            .map(|request| request.min(limits.get(&resource).unwrap_or(request)));
        if lowest.is_none_or(|lowest| *lowest < least) {
            let message = format!(
                "minimum {resource} usage per {kind} is {least}, but {who} has {}",
                found(lowest)
            );
            checked.refuse(message, format!("Request at least {least} {resource}."));
        }
    }
    for (resource, most) in amounts(&range["max"]) {
        let highest =
            limits.get(&resource).map(|limit| limit.max(requests.get(&resource).unwrap_or(limit)));
        if highest.is_none_or(|highest| *highest > most) {
            let message = format!(
                "maximum {resource} usage per {kind} is {most}, but {who} has {}",
                found(highest)
            );
            checked.refuse(
                message,
                format!(
                    "Ask for at most {most} {resource}, or move to a profile with a higher \
                     maximum."
                ),
            );
        }
    }
    for (resource, most) in amounts(&range["maxLimitRequestRatio"]) {
        let [request, limit] =
            [requests, limits].map(|side| side.get(&resource).filter(|amount| !amount.is_zero()));
        if request
            .zip(limit)
            .is_none_or(|(request, limit)| limit.as_f64() / request.as_f64() > most.as_f64())
        {
            let (request, limit) = (found(request), found(limit));
            checked.refuse(
                format!(
                    "{resource} max limit to request ratio per {kind} is {most}, but {who} has \
                     request {request} and limit {limit}"
                ),
                format!("Set both, with the limit at most {most} times the request."),
            );
        }
    }
}
