//! Turns a namespace's spec into Kubernetes objects.

use serde_json::{Value, json};

use super::{
    Bundle, BundleKind, Control, NAME, Spec, granting, kinds::Scope, limits, operator_bindings,
};
use crate::domain::{tenancy::profile::Isolation, values::labels};

/// Starts the name of the NetworkPolicy that lets an operator in.
pub(super) const OPERATOR_POLICY: &str = "leasehold-operator-";

pub fn render(spec: &Spec) -> Bundle {
    let mut objects = vec![namespace(spec)];
    if spec.has(Control::Quota) {
        objects.extend(quota_and_limits(spec));
    }
    if spec.has(Control::Network) {
        objects.extend(network_policies(spec));
    }
    for grant in &spec.grants {
        objects.extend(granting(spec, grant));
    }
    objects.extend(operator_bindings(spec));
    objects.into_iter().collect()
}

/// An object of the bundle, with its type, its place and Leasehold's label.
pub(super) fn managed(spec: &Spec, kind: BundleKind, name: &str, mut body: Value) -> Value {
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

fn network_policies(spec: &Spec) -> Vec<Value> {
    let policy = |name: &str, from: Vec<Value>| {
        let rules =
            json!({"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": from}]});
        managed(spec, BundleKind::NetworkPolicy, name, json!({"spec": rules}))
    };
    let mut own = vec![json!({"podSelector": {}})];
    match spec.profile.spec.network {
        Isolation::Open => return Vec::new(),
        Isolation::Tenant => {
            own.push(json!({"namespaceSelector": {"matchLabels": {labels::TENANT: spec.tenant}}}))
        }
        Isolation::Namespace => {}
    }
    let mut policies = vec![policy("leasehold-isolation", own)];
    let operators = spec
        .operators
        .iter()
        .map(|(name, it)| (format!("{OPERATOR_POLICY}{name}"), &it.offer.namespaces));
    for (name, namespaces) in
        operators.chain([("leasehold-platform".into(), &spec.platform_namespaces)])
    {
        if !namespaces.is_empty() {
            let named = json!({"key": labels::NAME, "operator": "In", "values": namespaces});
            policies.push(policy(
                &name,
                vec![json!({"namespaceSelector": {"matchExpressions": [named]}})],
            ));
        }
    }
    policies
}
