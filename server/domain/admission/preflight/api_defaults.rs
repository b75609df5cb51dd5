//! What the API server fills in and leaves out when it decodes an object, before admission sees it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    edit::{each, fill, fill_at},
    pod_spec::{claim_template, pod_spec},
};
use crate::domain::{
    manifest::{Catalog, RBAC_GROUP, items, text},
    quota::quantity::Quantity,
};

/// Fields that are not pointers in the API's types, so that their zero value is the same as their
/// absence.
const ABSENT_WHEN_ZERO: &str = "hostNetwork hostPID hostIPC hostPort hostIP nodePort readOnly stdin \
    stdinOnce tty paused serviceAccountName priorityClassName imagePullPolicy initialDelaySeconds \
    minReadySeconds subPath workingDir nodeName clusterIP publishNotReadyAddresses apiGroup effect \
    medium";
const ABSENT_WHEN_EMPTY: &str =
    "labels annotations limits requests nodeSelector matchLabels data binaryData";

pub fn with_api_defaults(mut object: Value) -> Value {
    let group =
        text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group).to_owned();
    if !Catalog::is_built_in(&group) || group == "apiextensions.k8s.io" {
        return object;
    }
    tidy(&mut object);
    let kind = text(&object["kind"]).to_owned();
    match (group.as_str(), kind.as_str()) {
        ("", "Pod") => {
            fill(&mut object, json!({"spec": {"enableServiceLinks": true}}));
            pod_spec(&mut object["spec"], true);
        }
        ("apps", _) | ("", "ReplicationController") => workload(&mut object, &kind),
        ("batch", "Job") => job(&mut object),
        ("batch", "CronJob") => cron_job(&mut object),
        ("", "Service") => service(&mut object),
        ("", "Endpoints") => each(&mut object, "/subsets").for_each(|it| tcp(it, json!({}))),
        ("discovery.k8s.io", "EndpointSlice") => {
            tcp(&mut object, json!({"name": ""}));
            each(&mut object, "/endpoints").for_each(|it| fill(it, json!({"conditions": {}})));
        }
        ("", "PersistentVolumeClaim") => claim_template(&mut object),
        ("", "Secret") => secret(&mut object),
        ("networking.k8s.io", "NetworkPolicy") => network_policy(&mut object),
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler(&mut object),
        (RBAC_GROUP, "RoleBinding" | "ClusterRoleBinding") => binding(&mut object),
        _ => {}
    }
    for pointer in ["/spec/template", "/spec/jobTemplate/spec/template"] {
        if let Some(template) = object.pointer_mut(pointer).filter(|it| it["spec"].is_object()) {
            fill(template, json!({"metadata": {}}));
            pod_spec(&mut template["spec"], false);
        }
    }
    object
}

fn is_among(words: &str, key: &str) -> bool {
    words.split(' ').any(|word| word == key)
}

/// Drops what is null or empty, and spells quantities as the API server does.
fn tidy(value: &mut Value) {
    let respell = |amount: &mut Value| {
        if let Ok(quantity) = serde_json::from_value::<Quantity>(amount.clone()) {
            *amount = quantity.canonical().into();
        }
    };
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(map) => map.retain(|key, value| {
            match (key.as_str(), &mut *value) {
                ("limits" | "requests" | "overhead" | "hard", Value::Object(amounts)) => {
                    amounts.values_mut().for_each(respell);
                }
                ("sizeLimit", amount) => respell(amount),
                ("labels" | "annotations" | "nodeSelector" | "matchLabels", _) => {}
                ("data" | "stringData" | "binaryData", _) => {}
                (_, value) => tidy(value),
            }
            match value {
                Value::Null => false,
                Value::Array(items) => !items.is_empty(),
                Value::Object(map) => !map.is_empty() || !is_among(ABSENT_WHEN_EMPTY, key),
                // A number or a flag there is a mistake, which must stay to be named.
                _ if key == "value" => *value != "",
                scalar => {
                    let is_zero = *scalar == false || *scalar == 0 || *scalar == "";
                    !(is_zero && is_among(ABSENT_WHEN_ZERO, key))
                }
            }
        }),
        _ => {}
    }
}

fn workload(object: &mut Value, kind: &str) {
    let rolling = |field: &str, defaults: Value| match text(&object["spec"][field]["type"]) {
        "" => json!({"type": "RollingUpdate", "rollingUpdate": defaults}),
        "RollingUpdate" if kind != "StatefulSet" => json!({"rollingUpdate": defaults}),
        _ => Value::Null,
    };
    let defaults = match kind {
        "Deployment" => {
            let strategy = rolling("strategy", json!({"maxSurge": "25%", "maxUnavailable": "25%"}));
            json!({"spec": {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy": strategy}})
        }
        "StatefulSet" => json!({"spec": {
            "replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "serviceName": "",
            "updateStrategy": rolling("updateStrategy", json!({"partition": 0})),
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        }}),
        "DaemonSet" => {
            let strategy = rolling("updateStrategy", json!({"maxSurge": 0, "maxUnavailable": 1}));
            json!({"spec": {"revisionHistoryLimit": 10, "updateStrategy": strategy}})
        }
        "ReplicaSet" => json!({"spec": {"replicas": 1}}),
        "ReplicationController" => {
            let labels = &object["spec"]["template"]["metadata"]["labels"];
            let unless_given = |given: &Value| given.is_null().then_some(labels);
            json!({
                "metadata": {"labels": unless_given(&object["metadata"]["labels"])},
                "spec": {"replicas": 1, "selector": unless_given(&object["spec"]["selector"])},
            })
        }
        _ => return,
    };
    fill(object, defaults);
    for template in each(object, "/spec/volumeClaimTemplates") {
        claim_template(template);
        fill(
            template,
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}}),
        );
    }
}

fn job(job: &mut Value) {
    let spec = &job["spec"];
    let replacement =
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
    let defaults = json!({"spec": {
        "completions": spec["parallelism"].is_null().then_some(1), "parallelism": 1,
        "backoffLimit": if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX },
        "completionMode": "NonIndexed", "suspend": false, "manualSelector": false, "podReplacementPolicy": replacement,
    }});
    fill(job, defaults);
}

fn cron_job(cron_job: &mut Value) {
    let spec = json!({
        "concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1,
        "jobTemplate": {"metadata": {}},
    });
    fill(cron_job, json!({"spec": spec}));
}

/// Gives each of a map's `ports` its protocol, and `more`.
fn tcp(holder: &mut Value, more: Value) {
    for port in each(holder, "/ports") {
        fill(port, json!({"protocol": "TCP"}));
        fill(port, more.clone());
    }
}

fn service(service: &mut Value) {
    fill(service, json!({"spec": {"type": "ClusterIP", "sessionAffinity": "None"}}));
    let spec = &service["spec"];
    let is_balanced = spec["type"] == "LoadBalancer";
    let is_exposed = is_balanced || spec["type"] == "NodePort" || spec["externalIPs"].is_array();
    let affinity = json!({"clientIP": {"timeoutSeconds": 10800}});
    let defaults = json!({
        "externalTrafficPolicy": is_exposed.then_some("Cluster"),
        "internalTrafficPolicy": (spec["type"] != "ExternalName").then_some("Cluster"),
        "allocateLoadBalancerNodePorts": is_balanced.then_some(true),
        "sessionAffinityConfig": (spec["sessionAffinity"] == "ClientIP").then_some(affinity),
    });
    fill_at(service, "/spec", defaults);
    for port in each(service, "/spec/ports") {
        fill(port, json!({"protocol": "TCP", "targetPort": port["port"]}));
    }
}

fn secret(secret: &mut Value) {
    fill(secret, json!({"type": "Opaque"}));
    let plain = secret["stringData"].as_object().filter(|it| it.values().all(Value::is_string));
    let Some(plain) = plain else { return };
    let encode =
        |(key, value): (&String, &Value)| (key.clone(), BASE64_STANDARD.encode(text(value)));
    let data: Value = plain.iter().map(encode).collect();
    json_patch::merge(secret, &json!({"stringData": null, "data": data}));
}

fn network_policy(policy: &mut Value) {
    let has_egress = !items(&policy["spec"]["egress"]).is_empty();
    let types: &[&str] = if has_egress { &["Ingress", "Egress"] } else { &["Ingress"] };
    fill(policy, json!({"spec": {"podSelector": {}, "policyTypes": types}}));
    for rules in ["/spec/ingress", "/spec/egress"] {
        each(policy, rules).for_each(|rule| tcp(rule, json!({})));
    }
}

fn autoscaler(autoscaler: &mut Value) {
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    let spec = match text(&autoscaler["apiVersion"]) {
        "autoscaling/v1" => json!({"minReplicas": 1, "targetCPUUtilizationPercentage": 80}),
        _ => {
            json!({"minReplicas": 1, "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]})
        }
    };
    fill(autoscaler, json!({"spec": spec}));
    let step = |unit: &str, value: u8| json!({"type": unit, "value": value, "periodSeconds": 15});
    let behavior = json!({
        "scaleUp": {"stabilizationWindowSeconds": 0, "selectPolicy": "Max", "policies": [step("Pods", 4), step("Percent", 100)]},
        "scaleDown": {"selectPolicy": "Max", "policies": [step("Percent", 100)]},
    });
    fill_at(autoscaler, "/spec/behavior", behavior);
}

fn binding(binding: &mut Value) {
    fill_at(binding, "/roleRef", json!({"apiGroup": RBAC_GROUP}));
    for person in each(binding, "/subjects").filter(|it| it["kind"] != "ServiceAccount") {
        fill(person, json!({"apiGroup": RBAC_GROUP}));
    }
}
