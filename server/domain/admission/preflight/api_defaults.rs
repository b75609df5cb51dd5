//! What the API server fills in and leaves out when it decodes an object, before admission sees it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::edit::{each, fill};
use crate::domain::{
    manifest::{Catalog, RBAC_GROUP, text},
    quota::{quantity::Quantity, usage},
};

/// Fields that are not pointers in the API's types, so that their zero value is the same as their
/// absence.
const ABSENT_WHEN_ZERO: [&str; 12] = [
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "hostPort",
    "nodePort",
    "readOnly",
    "stdin",
    "tty",
    "paused",
    "serviceAccountName",
    "priorityClassName",
    "imagePullPolicy",
];
const ABSENT_WHEN_EMPTY: [&str; 6] =
    ["labels", "annotations", "limits", "requests", "nodeSelector", "matchLabels"];
const VOLUME_SOURCES_WITH_MODES: [&str; 4] = ["secret", "configMap", "downwardAPI", "projected"];

pub fn with_api_defaults(mut object: Value) -> Value {
    let group =
        text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group).to_owned();
    if !Catalog::is_built_in(&group) || group == "apiextensions.k8s.io" {
        return object;
    }
    let kind = text(&object["kind"]).to_owned();
    tidy(&mut object);
    let rolling = |field: &str, defaults: Value| match text(&object["spec"][field]["type"]) {
        "" | "RollingUpdate" => json!({"type": "RollingUpdate", "rollingUpdate": defaults}),
        _ => Value::Null,
    };
    let job = json!({"parallelism": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": false});
    let spec = match (group.as_str(), kind.as_str()) {
        ("apps", "Deployment") => {
            let strategy = rolling("strategy", json!({"maxSurge": "25%", "maxUnavailable": "25%"}));
            json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy": strategy})
        }
        ("apps", "StatefulSet") => {
            let strategy = rolling("updateStrategy", json!({"partition": 0}));
            json!({"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "updateStrategy": strategy})
        }
        ("apps", "DaemonSet") => {
            json!({"revisionHistoryLimit": 10, "updateStrategy": rolling("updateStrategy", json!({"maxSurge": 0, "maxUnavailable": 1}))})
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => json!({"replicas": 1}),
        ("batch", "Job") if object["spec"]["parallelism"].is_null() => {
            fill(&mut object, json!({"spec": {"completions": 1}}));
            job
        }
        ("batch", "Job") => job,
        ("batch", "CronJob") => {
            json!({"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1})
        }
        ("", "Service") => json!({"type": "ClusterIP", "sessionAffinity": "None"}),
        ("", "PersistentVolumeClaim") => json!({"volumeMode": "Filesystem"}),
        ("", "Pod") => json!({"enableServiceLinks": true}),
        _ => Value::Null,
    };
    fill(&mut object, json!({"spec": spec}));
    match (group.as_str(), kind.as_str()) {
        ("", "Pod") => object.get_mut("spec").into_iter().for_each(|spec| pod_spec(spec, true)),
        ("", "Service") => each(&mut object, "/spec/ports")
            .for_each(|port| fill(port, json!({"protocol": "TCP", "targetPort": port["port"]}))),
        ("", "Secret") => secret(&mut object),
        (RBAC_GROUP, _) => {
            let people = each(&mut object, "/subjects")
                .filter(|subject| subject["kind"] != "ServiceAccount");
            people.for_each(|subject| fill(subject, json!({"apiGroup": RBAC_GROUP})));
        }
        _ => {
            for pointer in ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
                object.pointer_mut(pointer).into_iter().for_each(|spec| pod_spec(spec, false));
            }
        }
    }
    object
}

/// Drops what is null or empty, and spells quantities as the API server does.
fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(map) => map.retain(|key, value| {
            match (key.as_str(), &mut *value) {
                ("limits" | "requests" | "overhead" | "hard", Value::Object(amounts)) => {
                    for amount in amounts.values_mut() {
                        let read = serde_json::from_value::<Quantity>(amount.clone());
                        *amount = read
                            .map_or_else(|_| amount.take(), |quantity| quantity.canonical().into());
                    }
                }
                (
                    "labels" | "annotations" | "data" | "stringData" | "nodeSelector"
                    | "matchLabels",
                    _,
                ) => {}
                (_, value) => tidy(value),
            }
            match value {
                Value::Null => false,
                Value::Array(items) => !items.is_empty(),
                Value::Object(map) => !map.is_empty() || !ABSENT_WHEN_EMPTY.contains(&key.as_str()),
                scalar => {
                    !(ABSENT_WHEN_ZERO.contains(&key.as_str())
                        && [json!(false), json!(0), json!("")].contains(scalar))
                }
            }
        }),
        _ => {}
    }
}

/// Some defaults are given to a pod but not to a template.
fn pod_spec(spec: &mut Value, is_pod: bool) {
    let account = [&spec["serviceAccountName"], &spec["serviceAccount"]]
        .into_iter()
        .find(|name| name.is_string())
        .cloned();
    let defaults = json!({
        "restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "securityContext": {},
        "terminationGracePeriodSeconds": 30, "serviceAccountName": account, "serviceAccount": account,
    });
    fill(spec, defaults);
    let on_host = is_pod && spec["hostNetwork"] == true;
    for list in ["/initContainers", "/containers", "/ephemeralContainers"] {
        each(spec, list).for_each(|found| container(found, is_pod, on_host));
    }
    if is_pod {
        own_requests(spec);
    }
    for volume in each(spec, "/volumes") {
        if volume.as_object().is_some_and(|fields| fields.len() == 1) {
            volume["emptyDir"] = json!({});
        }
        volume.get_mut("hostPath").into_iter().for_each(|path| fill(path, json!({"type": ""})));
        for source in VOLUME_SOURCES_WITH_MODES {
            volume
                .get_mut(source)
                .into_iter()
                .for_each(|source| fill(source, json!({"defaultMode": 420})));
        }
    }
}

/// A pod with limits of its own requests the CPU and memory that its containers do, and failing
/// that its limits.
fn own_requests(spec: &mut Value) {
    let mut requests = usage::amounts(&spec["resources"]["limits"]);
    if !requests.is_empty() {
        let together = usage::stated(spec, "requests").into_iter();
        requests.extend(
            together.filter(|(resource, _)| ["cpu", "memory"].contains(&resource.as_str())),
        );
        let requests: Value =
            requests.into_iter().map(|(resource, amount)| (resource, amount.canonical())).collect();
        fill(spec, json!({"resources": {"requests": requests}}));
    }
}

fn container(container: &mut Value, is_pod: bool, on_host: bool) {
    let image = text(&container["image"]);
    let (name, pinned) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let pull =
        if tag == Some("latest") || (tag.is_none() && !pinned) { "Always" } else { "IfNotPresent" };
    let defaults = json!({
        "imagePullPolicy": pull, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "resources": {},
    });
    fill(container, defaults);
    if is_pod {
        fill(container, json!({"resources": {"requests": container["resources"]["limits"]}}));
    }
    for port in each(container, "/ports") {
        fill(
            port,
            json!({"protocol": "TCP", "hostPort": port.get("containerPort").filter(|_| on_host)}),
        );
    }
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.get_mut(probe) else { continue };
        fill(
            probe,
            json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}),
        );
        probe
            .get_mut("httpGet")
            .into_iter()
            .for_each(|get| fill(get, json!({"path": "/", "scheme": "HTTP"})));
    }
}

fn secret(secret: &mut Value) {
    fill(secret, json!({"type": "Opaque"}));
    let Some(Value::Object(plain)) =
        secret.as_object_mut().and_then(|fields| fields.remove("stringData"))
    else {
        return;
    };
    let data: Value = plain
        .iter()
        .map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(text(value))))
        .collect();
    json_patch::merge(secret, &json!({"data": data}));
}
