//! Reads what the API server said of a dry run, and says how to mend it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Checked, Step};
use crate::domain::{
    admission::naming,
    denials::{Cause, read},
    listed,
    manifest::{Object, RBAC_GROUP, items, text},
};

/// Words of the refusals that the chain has already given in full.
const FORESEEN: [&str; 8] = [
    "violates PodSecurity",
    " quota: ",
    " usage per ",
    " ratio per ",
    "less than or equal",
    "serviceaccount \"",
    "no PriorityClass",
    "being terminated",
];
/// Words with which old and new API servers refuse a value that they cannot decode.
const UNDECODABLE: [&str; 4] =
    ["cannot be handled as", "cannot unmarshal", "quantities must match", "error found in #"];
const MOST_UNKNOWN: usize = 20;

static UNKNOWN_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"unknown field "([^"]+)""#).expect("the pattern is fixed"));
static WRONG_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"cannot unmarshal (\w+)[^:]*? into Go struct field \w*\.(\S+) of type (\S+)")
        .expect("the pattern is fixed")
});

/// How the caller stands to the namespace, which decides what a lack of rights means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Member,
    /// The namespace is frozen, and its members may only read.
    Frozen,
    /// They have no rights there, which says nothing about the manifest.
    Overseer,
}

pub(crate) fn record(
    checked: &mut Checked,
    refusal: Option<String>,
    warnings: Vec<String>,
    standing: Standing,
) {
    for warning in warnings {
        if !is_foreseen(&warning) && !warning.contains("violate PodSecurity") {
            checked.warn(warning);
        }
    }
    let Some(words) = refusal else { return checked.pass("The API server admits it.") };
    let is_undecodable = UNDECODABLE.iter().any(|it| words.contains(it));
    let has_mistakes = checked.denials.iter().any(|denial| denial.step == Step::Validation);
    match read::first(&words).map(|found| found.cause) {
        _ if UNKNOWN_FIELD.is_match(&words) => unknown_fields(checked, &words),
        _ if (is_foreseen(&words) && !checked.allowed) || (is_undecodable && has_mistakes) => {
            checked.pass("The API server refuses it too.");
        }
        _ if is_undecodable => wrong_type(checked, words),
        Some(Cause::Rbac(_)) if standing == Standing::Overseer => {
            checked.warn(format!("There was no dry run: {words}"));
        }
        cause => {
            let remedy = remedy(&words, cause, standing);
            checked.refuse(words, remedy);
        }
    }
}

fn is_foreseen(words: &str) -> bool {
    naming::guardrail_in(words).is_some() || FORESEEN.iter().any(|it| words.contains(it))
}

fn remedy(words: &str, cause: Option<Cause>, standing: Standing) -> String {
    match cause {
        Some(Cause::Rbac(_)) if standing == Standing::Frozen => Cause::FROZEN.into(),
        Some(Cause::Rbac(attempt)) if attempt.namespace.is_some() => "Request a role that allows it.".into(),
        Some(Cause::Unknown { .. }) | None if words.contains("immutable") || words.contains("cannot change") => {
            "That field cannot change. Put it back, or delete the object and make it again.".into()
        }
        None if words.contains("annotations: Too long") => {
            "kubectl apply keeps a copy of the object in an annotation. Use kubectl apply --server-side.".into()
        }
        None if words.contains(" is invalid") => "Change the field as the message says.".into(),
        None if words.ends_with(" not found") => "Create it first, or put it earlier in the file.".into(),
        Some(Cause::Unknown { .. } | Cause::Webhook { .. } | Cause::Policy { .. }) | None => {
            "These are the cluster's own words. If they name a webhook or a policy, ask its owner.".into()
        }
        Some(cause) => cause.advice(),
    }
}

fn unknown_fields(checked: &mut Checked, words: &str) {
    for found in UNKNOWN_FIELD.captures_iter(words).take(MOST_UNKNOWN) {
        let path = &found[1];
        let name = path.rsplit('.').next().unwrap_or(path);
        let likeness =
            |known: &&str| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase());
        let nearest = include_str!("fields.txt").split_whitespace().min_by_key(likeness);
        let remedy = match nearest.filter(|known| likeness(known) <= (name.len() / 3).min(2)) {
            Some(known) if known == name => {
                "Check its indentation. If it is in its place, this cluster is too old for it."
                    .into()
            }
            Some(known) => format!("Did you mean {known}?"),
            None => "Check its spelling and its indentation, or remove it.".into(),
        };
        checked.refuse(format!("{path} is not a field of a {}", checked.kind), remedy);
    }
}

fn wrong_type(checked: &mut Checked, words: String) {
    let Some((_, [found, path, wanted])) = WRONG_TYPE.captures(&words).map(|it| it.extract())
    else {
        checked.refuse(words, "The field that the message names has a value of the wrong type.");
        return;
    };
    let remedy = match wanted {
        "string" => "Write it as text, in quotes.",
        "bool" => "Write true or false, without quotes.",
        _ if wanted.starts_with("int") => "Write a whole number, without quotes.",
        _ if wanted.starts_with("[]") => "Write a list, with a dash before each item.",
        _ => "Write a map, with a key and a colon on each line.",
    };
    checked.refuse(format!("{path} cannot take this {found}"), remedy);
}

/// The refusal of a patch quotes the whole object, with a Secret's values.
pub(crate) fn without_the_object(message: &str) -> String {
    let quoted = message
        .split_once("patch: Invalid value: ")
        .and_then(|(_, rest)| rest.rsplit_once("}\": "));
    quoted.map_or(message, |(_, reason)| reason).into()
}

/// A server before 1.25 drops the fields that it does not know, and kubectl refuses them. This
/// gives the refusal that a later server would.
pub(crate) fn dropped_fields(sent: &Value, answer: &Value) -> Option<String> {
    let mut dropped = Vec::new();
    find_dropped(sent, answer, "", &mut dropped);
    (!dropped.is_empty())
        .then(|| listed(dropped.iter().map(|path| format!("unknown field \"{path}\""))))
}

fn find_dropped(sent: &Value, answer: &Value, path: &str, dropped: &mut Vec<String>) {
    if items(sent).len() <= items(answer).len() {
        for (index, (sent, answer)) in items(sent).iter().zip(items(answer)).enumerate() {
            find_dropped(sent, answer, &format!("{path}[{index}]"), dropped);
        }
    }
    for (key, value) in sent.as_object().into_iter().flatten().filter(|_| answer.is_object()) {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let is_empty =
            [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})].contains(value);
        if matches!(path.as_str(), "status" | "stringData" | "metadata.managedFields") || is_empty {
            continue;
        }
        match answer.get(key) {
            Some(kept) => find_dropped(value, kept, &path, dropped),
            None => dropped.push(path),
        }
    }
}

/// What to try in place of an object that a dry run refused only because `earlier` ones of the file
/// do not exist yet.
pub(crate) enum StandIn {
    /// The same, without the reference.
    Try(Object),
    /// Nothing can be tried, and nothing is known against it.
    Waits,
}

pub(crate) fn stand_in(object: &Object, refusal: &str, earlier: &[&Object]) -> Option<StandIn> {
    let is_made = |kind: &str, name: &Value| {
        refusal.contains(text(name))
            && earlier.iter().any(|it| it.kind() == kind && *name == it.name())
    };
    let defines_it = |crd: &&Object| {
        let spec = &crd.value()["spec"];
        crd.kind() == "CustomResourceDefinition"
            && spec["group"] == object.group()
            && spec["names"]["kind"] == object.kind()
    };
    if refusal.contains("does not serve") {
        return earlier.iter().any(defines_it).then_some(StandIn::Waits);
    }
    let mut changed = object.clone();
    let role = &object.value()["roleRef"];
    // The role's own dry run has shown that the caller may grant what it holds.
    if object.group() == RBAC_GROUP
        && refusal.contains("not found")
        && is_made(text(&role["kind"]), &role["name"])
    {
        changed.fields_mut()["roleRef"] =
            json!({"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": "view"});
    }
    let is_missing = refusal.contains("not found") || refusal.contains("was found");
    if let Some(Value::Object(spec)) = changed.pod_spec_mut().filter(|_| is_missing) {
        spec.retain(|field, name| match field.as_str() {
            "serviceAccountName" | "serviceAccount" => !is_made("ServiceAccount", name),
            "priorityClassName" => !is_made("PriorityClass", name),
            "runtimeClassName" => !is_made("RuntimeClass", name),
            _ => true,
        });
    }
    (changed != *object).then_some(StandIn::Try(changed))
}

/// Leasehold's guardrails judge the real object in the chain, and a binding keeps its real role.
pub(crate) fn is_about_the_stand_in(refusal: &str) -> bool {
    let is_escalation =
        matches!(read::first(refusal).map(|it| it.cause), Some(Cause::Escalation { .. }));
    is_escalation || naming::guardrail_in(refusal).is_some() || refusal.contains("roleRef")
}
