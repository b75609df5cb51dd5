//! A change set in plain words, read from its objects so that the words cannot say less than the
//! YAML.

use serde_json::Value;

use super::{
    Action, Change, ChangeSet, Extra, FieldChange, operators::read_tenant_role,
    render::OPERATOR_POLICY,
};
use crate::domain::{
    admission::{self, Enforcement},
    listed,
    rbac::Rule,
    values::labels,
};

pub fn describe(changes: &ChangeSet) -> Vec<String> {
    changes.0.iter().flat_map(sentences).collect()
}

/// What a role lets its holder do.
pub fn allows(role: &str) -> String {
    match role {
        "admin" => "manage workloads and access".into(),
        "edit" => "edit workloads".into(),
        "view" => "view workloads".into(),
        extra if extra.starts_with(Extra::ROLE) => "use the extra rules".into(),
        other => match read_tenant_role(other) {
            Some((operator, level)) => format!("{level} the custom resources of {operator}"),
            None => format!("act as {other}"),
        },
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => "unset".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => listed(items.iter().map(text)),
        Value::Object(map) => {
            let mut pairs: Vec<_> =
                map.iter().map(|(key, value)| format!("{key} {}", text(value))).collect();
            pairs.sort();
            if pairs.is_empty() { "nothing".into() } else { listed(pairs) }
        }
        other => other.to_string(),
    }
}

fn sentences(change: &Change) -> Vec<String> {
    let object = change.object();
    let sentence = match (change.kind.as_str(), change.action) {
        ("RoleBinding" | "ClusterRoleBinding", action) => {
            let subject = &object["subjects"][0];
            let kind = match subject["kind"].as_str() {
                Some("User") => String::new(),
                _ => format!("{} ", text(&subject["kind"])),
            };
            let can = if action == Action::Remove { "can no longer" } else { "can" };
            format!(
                "{kind}{} {can} {}.",
                text(&subject["name"]),
                allows(&text(&object["roleRef"]["name"]))
            )
        }
        (kind, Action::Remove) => format!("The {kind} {} is removed.", change.name),
        ("Role" | "ClusterRole", _) => {
            let rules: Vec<Rule> =
                serde_json::from_value(object["rules"].clone()).unwrap_or_default();
            let reach = if change.kind == "Role" { "" } else { ", in the whole cluster" };
            format!(
                "The extra rules allow{reach}: {}.",
                rules.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")
            )
        }
        ("NetworkPolicy", _) if change.name.starts_with(OPERATOR_POLICY) => {
            let peer = &object["spec"]["ingress"][0]["from"][0];
            let homes = &peer["namespaceSelector"]["matchExpressions"][0]["values"];
            format!("The operator's pods in {} may connect to its pods.", text(homes))
        }
        ("LimitRange", _) => {
            let range = &object["spec"]["limits"][0];
            let parts = [
                ("defaultRequest", "default request"),
                ("default", "default limit"),
                ("max", "highest limit"),
            ];
            let set = parts.iter().filter(|(field, _)| !range[field].is_null());
            let parts: Vec<_> =
                set.map(|(field, words)| format!("{words} {}", text(&range[field]))).collect();
            format!("For each container: {}.", parts.join("; "))
        }
        ("NetworkPolicy", _) => network(&object["spec"]["ingress"][0]["from"]),
        ("Namespace", Action::Add) => return namespace(object),
        ("ResourceQuota", Action::Add) => {
            format!("The quota is {}.", text(&object["spec"]["hard"]))
        }
        ("Tenant", Action::Add) => {
            let spec = &object["spec"];
            let members = spec["members"].as_array().is_some_and(|members| !members.is_empty());
            let members = if members {
                format!(" Members: {}.", text(&spec["members"]))
            } else {
                String::new()
            };
            format!(
                "Owners: {}.{members} The budget caps {}.",
                text(&spec["owners"]),
                text(&spec["budget"])
            )
        }
        (_, Action::Alter) => return change.fields.iter().map(field).collect(),
        (kind, Action::Add) => format!("The {kind} {} is added.", change.name),
    };
    vec![sentence]
}

fn namespace(object: &Value) -> Vec<String> {
    let (metadata, mut sentences) = (&object["metadata"], Vec::new());
    if let Some(level) = metadata["labels"][format!("{}enforce", labels::POD_SECURITY)].as_str() {
        sentences.push(format!("Pods must meet the {level} Pod Security level."));
    }
    for wanted in [Enforcement::Deny, Enforcement::Warn, Enforcement::Audit] {
        let names: std::collections::BTreeSet<_> = admission::chosen(object)
            .filter(|(_, set)| *set == wanted)
            .map(|(name, _)| name)
            .collect();
        sentences.extend(
            (!names.is_empty()).then(|| format!("These guardrails {wanted}: {}.", listed(names))),
        );
    }
    if let Some(defaults) = metadata["annotations"][labels::POD_DEFAULTS].as_str() {
        sentences.push(format!("Pods get these defaults: {defaults}."));
    }
    for (part, noun) in [("labels", "label"), ("annotations", "annotation")] {
        let chosen = metadata[part]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| labels::settable_key(key).is_ok());
        sentences
            .extend(chosen.map(|(key, value)| format!("It has the {noun} {key}={}.", text(value))));
    }
    sentences
}

fn network(peers: &Value) -> String {
    let platform = &peers[0]["namespaceSelector"]["matchExpressions"][0]["values"];
    match peers[1]["namespaceSelector"]["matchLabels"][labels::TENANT].as_str() {
        _ if !platform.is_null() => {
            format!("The platform namespaces {} may connect to its pods.", text(platform))
        }
        Some(tenant) => {
            format!("Pods of tenant {tenant} may connect to its pods; other tenants may not.")
        }
        None => "Its own pods may connect to each other; other namespaces may not.".into(),
    }
}

fn field(FieldChange { path, old, new }: &FieldChange) -> String {
    let parts: Vec<_> = path.iter().map(String::as_str).collect();
    let what = match parts[..] {
        ["spec", "hard", resource] => format!("The quota for {resource}"),
        ["spec", "budget", resource] => format!("The budget for {resource}"),
        ["metadata", "labels", key] if key.starts_with(labels::GUARDRAIL) => {
            format!("The guardrail {}", &key[labels::GUARDRAIL.len()..])
        }
        ["metadata", "labels", key] => format!("The label {key}"),
        ["metadata", "annotations", key] => format!("The annotation {key}"),
        _ => format!("The field {}", parts.join(".")),
    };
    match (old, new) {
        (Value::Null, _) => format!("{what} is set to {}.", text(new)),
        (_, Value::Null) => format!("{what}, now {}, is removed.", text(old)),
        _ => format!("{what} goes from {} to {}.", text(old), text(new)),
    }
}
