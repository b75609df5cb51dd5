//! The fields that a condition is given, and what each can be compared with.

use std::{collections::BTreeSet, fmt::Display, sync::LazyLock};

use serde_json::{Map, Value, json};
use strum::VariantArray;
use utoipa::{PartialSchema, ToSchema};

use super::reference::Reference;
use crate::domain::{
    bundles::Control,
    cel::{Comparison, Operand, Relation},
    listed,
    requests::{Draft, Kind},
    tenancy::profile::PodSecurity,
};

/// What `request` has beside the fields that its author writes.
const WORKED_OUT: [&str; 6] = [
    "expires_in_seconds",
    "resulting_quota",
    "resulting_profile",
    "resulting_profile_revision",
    "resulting_pod_security",
    "resulting_ephemeral",
];

/// Read from the API's description, so that the fields of a new kind are known without a list here.
static REQUEST_FIELDS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut named = Vec::new();
    Draft::schemas(&mut named);
    let named: Map<_, _> = named.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut fields = WORKED_OUT.map(String::from).into();
    add_properties(&json!(Draft::schema()), &named, &mut fields);
    fields
});

fn add_properties(schema: &Value, named: &Map<String, Value>, fields: &mut BTreeSet<String>) {
    if let Some(properties) = schema["properties"].as_object() {
        fields.extend(properties.keys().cloned());
    }
    let referred = schema["$ref"].as_str().and_then(|path| named.get(path.rsplit('/').next()?));
    let parts = ["allOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    for part in parts.chain(referred) {
        add_properties(part, named, fields);
    }
}

fn keys(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

/// Refuses a field that no request has. Under `has`, a misspelt one would be false for ever.
pub(super) fn check(path: &[String]) -> Result<(), String> {
    let keys = keys(path);
    let Some((field, whole)) = keys.split_last() else { return Ok(()) };
    let known: Vec<&str> = match whole {
        ["request"] => REQUEST_FIELDS.iter().map(String::as_str).collect(),
        ["request", "subject"] => vec!["kind", "name", "namespace"],
        ["author"] => vec!["name", "groups", "admin", "owner"],
        ["cluster"] => vec!["name", "labels"],
        _ => return Ok(()),
    };
    if known.contains(field) {
        return Ok(());
    }
    Err(format!("{} has no field {field}. It has {}.", whole.join("."), listed(known)))
}

pub(super) fn reference_in_path(path: &[String]) -> Option<Reference> {
    match keys(path)[..] {
        ["cluster", "labels", key] => {
            Some(Reference::ClusterLabel { key: key.into(), value: None })
        }
        _ => None,
    }
}

/// The names that a field is compared with. Refuses a word that the field can never hold.
pub(super) fn references_in_comparison(comparison: &Comparison) -> Result<Vec<Reference>, String> {
    if comparison.relation != Relation::Identity {
        return Ok(Vec::new());
    }
    let (path, literals) = match (&comparison.left, &comparison.right) {
        (Operand::Field(path), Operand::Literals(literals))
        | (Operand::Literals(literals), Operand::Field(path)) => (path, literals),
        _ => return Ok(Vec::new()),
    };
    let mut references = Vec::new();
    // The empty string is what `orValue('')` gives for a field that is not there.
    for literal in literals.iter().filter(|literal| !literal.is_empty()) {
        check_word(path, literal)?;
        references.extend(reference(path, literal.clone()));
    }
    Ok(references)
}

fn check_word(path: &[String], word: &str) -> Result<(), String> {
    fn words(choices: &[impl Display]) -> Vec<String> {
        choices.iter().map(ToString::to_string).collect()
    }
    let choices = match keys(path)[..] {
        ["request", "kind"] => words(Kind::VARIANTS),
        ["request", "controls"] => words(Control::VARIANTS),
        ["request", "resulting_pod_security"] => words(PodSecurity::VARIANTS),
        ["request", "subject", "kind"] => words(&["User", "Group", "ServiceAccount"]),
        // As in `'role' in request`.
        [variable] => return check(&[variable.into(), word.into()]),
        _ => return Ok(()),
    };
    if choices.iter().any(|choice| choice == word) {
        return Ok(());
    }
    Err(format!("{} is never '{word}'. Use one of {}.", path.join("."), listed(choices)))
}

fn reference(path: &[String], name: String) -> Option<Reference> {
    Some(match keys(path)[..] {
        // `to` is a tenant in a transfer and a namespace in a connection, so it names neither.
        ["request", "tenant"] => Reference::Tenant(name),
        ["request", "cluster"] | ["cluster", "name"] => Reference::Cluster(name),
        ["request", "profile" | "resulting_profile"] => Reference::Profile(name),
        ["request", "role"] => Reference::Role(name),
        ["request", "operator"] => Reference::Operator(name),
        ["request", "guardrail"] => Reference::Guardrail(name),
        ["author", "name"] | ["request", "owners"] => Reference::User(name),
        ["author", "groups"] => Reference::Group(name),
        ["cluster", "labels"] => Reference::ClusterLabel { key: name, value: None },
        ["cluster", "labels", key] => {
            Reference::ClusterLabel { key: key.into(), value: Some(name) }
        }
        _ => return None,
    })
}
