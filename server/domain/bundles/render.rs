//! Turns a namespace's spec into Kubernetes objects.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Bundle, Control, Grant, NAME, Spec, limits};
use crate::domain::{
    labels::{self, Labels},
    names::slug,
    profile::Isolation,
    subject::SubjectKind,
};

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn render(spec: &Spec) -> Bundle {
    let mut objects = vec![namespace(spec)];
    if spec.has(Control::Quota) {
        objects.extend(quota_and_limits(spec));
    }
    if spec.has(Control::Network) {
        objects.extend(network_policies(spec));
    }
    objects.extend(spec.grants.iter().filter_map(|grant| binding(spec, grant)));
    objects.into_iter().collect()
}

fn object(spec: &Spec, api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    body["apiVersion"] = api_version.into();
    body["kind"] = kind.into();
    body["metadata"] = json!({"name": name, "namespace": spec.name, "labels": {labels::MANAGED_BY: labels::MANAGER}});
    body
}

fn namespace(spec: &Spec) -> Value {
    let profile = &spec.profile.spec;
    let (mut labels, mut annotations) = (Labels::new(), Labels::new());
    if spec.has(Control::Labels) {
        labels.extend(profile.labels.clone().into_iter().chain(spec.labels.clone()));
        annotations.extend(profile.annotations.clone().into_iter().chain(spec.annotations.clone()));
    }
    if spec.has(Control::PodSecurity) {
        let level = |mode| (format!("{}{mode}", labels::POD_SECURITY), profile.pod_security.to_string());
        labels.extend(["enforce", "warn"].map(level));
    }
    if !spec.life.let_go {
        labels.insert(labels::TENANT.into(), spec.tenant.to_string());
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
        objects.push(object(spec, "v1", "ResourceQuota", NAME, json!({"spec": {"hard": quota}})));
    }
    if !limits.requests.is_empty() {
        let mut container = json!({"type": "Container"});
        let parts = [("defaultRequest", limits.requests), ("default", limits.limits), ("max", limits.max)];
        for (field, amounts) in parts.into_iter().filter(|(_, amounts)| !amounts.is_empty()) {
            container[field] = json!(amounts);
        }
        objects.push(object(spec, "v1", "LimitRange", NAME, json!({"spec": {"limits": [container]}})));
    }
    objects
}

fn network_policies(spec: &Spec) -> Vec<Value> {
    let policy = |name: &str, from: Vec<Value>| {
        let body = json!({"spec": {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": from}]}});
        object(spec, "networking.k8s.io/v1", "NetworkPolicy", name, body)
    };
    let mut own = vec![json!({"podSelector": {}})];
    match spec.profile.spec.network {
        Isolation::Open => return Vec::new(),
        Isolation::Tenant => own.push(json!({"namespaceSelector": {"matchLabels": {labels::TENANT: spec.tenant}}})),
        Isolation::Namespace => {}
    }
    let mut policies = vec![policy("leasehold-isolation", own)];
    if !spec.platform_namespaces.is_empty() {
        let named = json!({"key": labels::NAME, "operator": "In", "values": spec.platform_namespaces});
        policies.push(policy("leasehold-platform", vec![json!({"namespaceSelector": {"matchExpressions": [named]}})]));
    }
    policies
}

/// One binding for each subject and role. Its name follows from both, so a duplicate grant is the same object,
/// a `roleRef` never has to change, and taking access away is always a deletion.
pub fn binding(spec: &Spec, grant: &Grant) -> Option<Value> {
    let role = grant.role_when(spec.life.frozen()).filter(|_| !spec.life.let_go)?;
    let Grant { subject, bound_as, .. } = grant;
    let home = subject.namespace.as_ref().unwrap_or(&spec.name);
    let bound = match subject.kind {
        SubjectKind::ServiceAccount => json!({"kind": subject.kind, "name": bound_as, "namespace": home}),
        _ => json!({"apiGroup": RBAC, "kind": subject.kind, "name": bound_as}),
    };
    let hash = hex::encode(Sha256::digest(format!("{role}\n{}\n{bound_as}\n{home}", subject.kind)));
    let readable: String = slug(&format!("leasehold {role} {}", subject.name)).chars().take(50).collect();
    let name = format!("{}-{}", readable.trim_end_matches('-'), &hash[..12]);
    let body = json!({"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}, "subjects": [bound]});
    Some(object(spec, &format!("{RBAC}/v1"), "RoleBinding", &name, body))
}
