//! A profile's fields: from the form's inputs, and back.

use serde_json::Value;

use super::prelude::*;
use crate::domain::{formats::yaml, tenancy::profile::ProfileSpec};

pub fn inputs(spec: &ProfileSpec) -> Value {
    let mut inputs = json!(spec);
    inputs["objects"] = yaml::write_all(&spec.objects).into();
    inputs["copies"] = spec.copies.iter().map(ToString::to_string).collect();
    inputs["grants"] =
        spec.grants.iter().map(|it| format!("{}={}", it.subject.typed(), it.role)).collect();
    inputs["guardrail_params"] = show::params(&spec.guardrail_params).into();
    inputs["limits_egress"] = spec.egress.is_some().into();
    inputs
}

pub fn typed(form: &Form) -> Result<ProfileSpec> {
    let mut fields = json!({
        "description": form.value("description"),
        "network": form.value("network"),
        "pod_security": form.value("pod_security"),
        "allowed_labels": form.words("allowed_labels"),
        "allowed_annotations": form.words("allowed_annotations"),
        "guardrails": form.map("guardrails")?,
        "pod_defaults": {
            "labels": form.map("pod_defaults.labels")?,
            "node_selector": form.map("pod_defaults.node_selector")?,
            "tolerations": form.words("pod_defaults.tolerations"),
            "pull_policy": form.value("pod_defaults.pull_policy"),
            "image_pull_secrets": form.words("pod_defaults.image_pull_secrets"),
        },
        "objects": form.secret("objects"),
        "copies": copies(form)?,
        "grants": grants(form)?,
        "tenants": form.words("tenants"),
        "guardrail_params": form.yaml("guardrail_params")?,
        "egress": egress(form),
        "ephemeral": form.value("ephemeral.max").map(|max| json!({"max": max})),
    });
    for name in
        ["quota", "default_requests", "default_limits", "max_limits", "labels", "annotations"]
    {
        fields[name] = form.map(name)?;
    }
    let spec: ProfileSpec = read(fields)?;
    spec.check().map(|()| spec)
}

fn copies(form: &Form) -> Result<Vec<Value>> {
    let source = |line: &str| {
        let (kind, place) = line.split_once(char::is_whitespace)?;
        let (namespace, name) = place.split_once('/')?;
        Some(json!({"kind": kind, "namespace": namespace.trim(), "name": name.trim()}))
    };
    let advice = || {
        Error::invalid(
            "copies",
            "Write each line as Secret NAMESPACE/NAME or ConfigMap NAMESPACE/NAME.",
        )
    };
    form.lines("copies").into_iter().map(|line| source(line).ok_or_else(advice)).collect()
}

/// A group's name may hold `=`, and a role's does not.
fn grants(form: &Form) -> Result<Vec<Value>> {
    let grant = |line: &str| {
        let (subject, role) = line.rsplit_once('=')?;
        Some(json!({"subject": subject.trim(), "role": role.trim()}))
    };
    let advice = || Error::invalid("grants", "Write each line as SUBJECT=ROLE.");
    form.lines("grants").into_iter().map(|line| grant(line).ok_or_else(advice)).collect()
}

/// Naming where pods may go limits them to that, whether or not the box is ticked.
fn egress(form: &Form) -> Option<Value> {
    let cidrs = form.words("egress.cidrs");
    let namespaces = form.words("egress.namespaces");
    let is_limited = form.flag("limits_egress") || !cidrs.is_empty() || !namespaces.is_empty();
    is_limited.then(|| json!({"cidrs": cidrs, "namespaces": namespaces}))
}
