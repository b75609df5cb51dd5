//! The API server's defaults for a pod, or for the template of one.

use serde_json::{Value, json};

use super::edit::{each, fill, fill_at};
use crate::domain::{manifest::text, quota::usage};

/// Some defaults are given to a pod but not to a template.
pub fn pod_spec(spec: &mut Value, is_pod: bool) {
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
    each(spec, "/volumes").for_each(volume);
}

fn volume(volume: &mut Value) {
    if volume.as_object().is_some_and(|fields| fields.len() == 1) {
        volume["emptyDir"] = json!({});
    }
    fill_at(volume, "/hostPath", json!({"type": ""}));
    for source in ["/secret", "/configMap", "/downwardAPI", "/projected"] {
        fill_at(volume, source, json!({"defaultMode": 420}));
    }
    each(volume, "/downwardAPI/items").for_each(references);
    for source in each(volume, "/projected/sources") {
        fill_at(source, "/serviceAccountToken", json!({"expirationSeconds": 3600}));
        each(source, "/downwardAPI/items").for_each(references);
    }
    volume.pointer_mut("/ephemeral/volumeClaimTemplate").into_iter().for_each(claim_template);
}

/// For a claim too.
pub fn claim_template(template: &mut Value) {
    fill(template, json!({"metadata": {}, "spec": {"volumeMode": "Filesystem"}}));
}

/// What selects one of the pod's own fields or amounts.
fn references(holder: &mut Value) {
    fill_at(holder, "/fieldRef", json!({"apiVersion": "v1"}));
    fill_at(holder, "/resourceFieldRef", json!({"divisor": "0"}));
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
    each(container, "/env")
        .filter_map(|variable| variable.get_mut("valueFrom"))
        .for_each(references);
    let probes = ["/livenessProbe", "/readinessProbe", "/startupProbe"];
    for probe in probes {
        let timing = json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3});
        fill_at(container, probe, timing);
        fill_at(container, &format!("{probe}/grpc"), json!({"service": ""}));
    }
    for handler in probes.into_iter().chain(["/lifecycle/postStart", "/lifecycle/preStop"]) {
        fill_at(container, &format!("{handler}/httpGet"), json!({"path": "/", "scheme": "HTTP"}));
    }
}
