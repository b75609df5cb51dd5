//! A change set in plain words, read from its objects so that the words cannot say less than the
//! YAML.

use serde_json::Value;

use super::{Action, Change, ChangeSet, Extra, FieldChange, Provided, operators::read_tenant_role};
use crate::domain::{
    admission::{self, Enforcement},
    clipped, listed, network,
    rbac::Rule,
    values::labels,
};

pub fn describe(changes: &ChangeSet) -> Vec<String> {
    changes.0.iter().flat_map(sentences).collect()
}

/// A role's name, unless Leasehold made that up for a request's own rules.
pub(crate) fn role_in_words(role: &str) -> &str {
    if role.trim_start_matches("Role/").starts_with(Extra::ROLE) { "extra rules" } else { role }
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
    if let Some(provided) = Provided::of(object) {
        return provided_sentences(change, &provided);
    }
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
        ("NetworkPolicy", _) => network::describe(object),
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
        (_, Action::Alter) => {
            return change.fields.iter().filter(|it| !is_derived(it)).map(field).collect();
        }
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
    for (key, params) in metadata["annotations"].as_object().into_iter().flatten() {
        if let Some(guardrail) = key.strip_prefix(labels::PARAMS) {
            sentences.push(format!("The guardrail {guardrail} has the params {}.", text(params)));
        }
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

fn provided_sentences(change: &Change, provided: &Provided) -> Vec<String> {
    let Provided { kind, name, .. } = provided;
    let sentence = match (change.action, provided.copy_source()) {
        (Action::Remove, _) if provided.is_volume_claim() => {
            format!("The {kind} {name} stays with its data, and becomes the tenant's.")
        }
        (Action::Remove, _) if provided.is_default_account() => {
            format!("The {kind} {name} loses the fields that the profile gave it.")
        }
        (Action::Remove, _) => format!("The {kind} {name} is removed."),
        (Action::Add | Action::Alter, Some(source)) => {
            format!("It gets a copy of the {source}, which the tenant's people can read.")
        }
        (Action::Add, None) if provided.is_default_account() => {
            format!("The {kind} {name}, which every namespace has, gets the profile's fields.")
        }
        (Action::Add, None) => format!("The {kind} {name} is added."),
        (Action::Alter, None) => {
            let in_words = |changed| format!("{kind} {name}: {}", clipped(&field(changed), 300));
            return change.fields.iter().map(in_words).collect();
        }
    };
    vec![sentence]
}

/// These only repeat, for policies to read, what another field or object says.
fn is_derived(changed: &FieldChange) -> bool {
    let [_, part, key] = &changed.path[..] else { return false };
    [labels::REACH_IN, labels::REACH_OUT, labels::NAME].contains(&key.as_str())
        || (part == "labels" && key.starts_with(labels::PARAMS))
}

fn field(FieldChange { path, old, new }: &FieldChange) -> String {
    let parts: Vec<_> = path.iter().map(String::as_str).collect();
    let what = match parts[..] {
        ["spec", "hard", resource] => format!("The quota for {resource}"),
        ["spec", "budget", resource] => format!("The budget for {resource}"),
        ["metadata", "labels", key] if key.starts_with(labels::GUARDRAIL) => {
            format!("The guardrail {}", &key[labels::GUARDRAIL.len()..])
        }
        ["metadata", "annotations", key] if key.starts_with(labels::PARAMS) => {
            format!("What it sets of the params of {}", &key[labels::PARAMS.len()..])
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
