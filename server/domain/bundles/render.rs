//! Turns a namespace's spec into Kubernetes objects.

use serde_json::{Value, json};

use super::{
    Bundle, BundleKind, Control, NAME, Spec, granting, kinds::Scope, limits, operator_bindings,
    provided,
};
use crate::domain::{network, values::labels};

pub fn render(spec: &Spec) -> Bundle {
    let mut objects = vec![namespace(spec)];
    if spec.has(Control::Quota) {
        objects.extend(quota_and_limits(spec));
    }
    objects.extend(network::policies(spec));
    objects.extend(provided::objects(spec));
    for grant in &spec.grants {
        objects.extend(granting(spec, grant));
    }
    objects.extend(operator_bindings(spec));
    objects.into_iter().collect()
}

/// An object of the bundle, with its type, its place and Leasehold's label.
pub(crate) fn managed(spec: &Spec, kind: BundleKind, name: &str, mut body: Value) -> Value {
    let row = kind.row();
    body["apiVersion"] = row.api_version.into();
    body["kind"] = row.name.into();
    body["metadata"] = json!({"name": name});
    match row.scope {
        Scope::Namespaced => body["metadata"]["namespace"] = json!(spec.name),
        Scope::Namespace | Scope::Cluster { .. } => {}
    }
    body["metadata"]["labels"] = json!({labels::MANAGED_BY: labels::MANAGER});
    body
}

fn namespace(spec: &Spec) -> Value {
    let profile = &spec.profile.spec;
    let (mut labels, mut annotations) = spec.admission_marks();
    if spec.has(Control::Labels) {
        labels.extend(profile.labels.clone().into_iter().chain(spec.labels.clone()));
        annotations.extend(profile.annotations.clone().into_iter().chain(spec.annotations.clone()));
    }
    if spec.has(Control::PodSecurity) {
        let level =
            |mode| (format!("{}{mode}", labels::POD_SECURITY), spec.pod_security().to_string());
        labels.extend(["enforce", "warn"].map(level));
    }
    if !spec.life.let_go {
        labels.insert(labels::TENANT.into(), spec.tenant.to_string());
    }
    // The other end selects it by this label, which clusters before 1.21 do not set by themselves.
    if !spec.connections.is_empty() {
        labels.insert(labels::NAME.into(), spec.name.to_string());
    }
    if spec.life.ephemeral.is_some() {
        labels.insert(labels::EPHEMERAL.into(), "true".into());
    }
    let mut metadata = json!({"name": spec.name, "labels": labels});
    if !annotations.is_empty() {
        metadata["annotations"] = json!(annotations);
    }
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

fn quota_and_limits(spec: &Spec) -> Vec<Value> {
    let quota = spec.effective_quota();
    let limits = limits::fitted(&spec.profile.spec, &quota);
    let mut objects = Vec::new();
    if !quota.is_empty() {
        let body = json!({"spec": {"hard": quota}});
        objects.push(managed(spec, BundleKind::ResourceQuota, NAME, body));
    }
    if !limits.requests.is_empty() {
        let mut container = json!({"type": "Container"});
        let parts =
            [("defaultRequest", limits.requests), ("default", limits.limits), ("max", limits.max)];
        for (field, amounts) in parts.into_iter().filter(|(_, amounts)| !amounts.is_empty()) {
            container[field] = json!(amounts);
        }
        let body = json!({"spec": {"limits": [container]}});
        objects.push(managed(spec, BundleKind::LimitRange, NAME, body));
    }
    objects
}
