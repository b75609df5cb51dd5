//! Finds expressions that compile but end in an error on ordinary objects, and writes each in a
//! form that works.

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Attempt, Policy,
    policy::names,
    preflight::{self, World},
};
use crate::domain::{
    cel::{Expression, Fault, Run},
    manifest::Manifest,
};

/// How many absent fields of one expression are mended in turn.
const MOST_MENDS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Advice {
    /// The expression's place in the policy's `spec`.
    pub field: String,
    pub message: String,
    /// The expression in a form that has a value there.
    pub working: Option<String>,
}

/// Objects with nothing but what the API server demands and fills in.
fn bare_objects() -> Vec<Attempt> {
    let pod = json!({"containers": [{"name": "app", "image": "app:1"}]});
    let template = json!({"template": {"metadata": {"labels": {"app": "app"}}, "spec": pod}, "selector": {"matchLabels": {"app": "app"}}});
    let kinds = [
        ("apps/v1", "Deployment", template.clone()),
        ("v1", "Pod", pod),
        ("apps/v1", "StatefulSet", template.clone()),
        ("apps/v1", "DaemonSet", template.clone()),
        ("batch/v1", "Job", template.clone()),
        ("batch/v1", "CronJob", json!({"schedule": "@daily", "jobTemplate": {"spec": template}})),
        ("v1", "Service", json!({"ports": [{"port": 80}]})),
        (
            "v1",
            "PersistentVolumeClaim",
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}),
        ),
        ("networking.k8s.io/v1", "Ingress", json!({})),
        ("v1", "ConfigMap", Value::Null),
    ];
    let world = World::without_policies(&Manifest::default(), "team");
    let attempt = |(version, kind, spec): (&str, &str, Value)| {
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "bare", "namespace": "team"}, "spec": spec});
        preflight::created(object, &world)
    };
    kinds.into_iter().map(attempt).collect()
}

/// Tries each expression on the creation of bare objects of the kinds that the policy matches, and
/// on `pasted`.
pub fn advice(policy: &Policy, params: &Value, pasted: &[Attempt]) -> Vec<Advice> {
    advice_in(&json!({"metadata": {"name": "team", "labels": {}}}), policy, params, pasted)
}

/// The same, in this Namespace.
pub(crate) fn advice_in(
    namespace: &Value,
    policy: &Policy,
    params: &Value,
    pasted: &[Attempt],
) -> Vec<Advice> {
    let bare = bare_objects();
    let mut found = Vec::<Advice>::new();
    for attempt in pasted.iter().chain(&bare).filter(|attempt| policy.covers(attempt, namespace)) {
        // What a match condition or an earlier test guards against is no trap.
        let failures = policy
            .judge(attempt, namespace, params)
            .map(|findings| findings.failures)
            .unwrap_or_default();
        let trial = Trial { policy, attempt, namespace, params };
        for (field, expression) in policy.expressions() {
            let fault = trial.fault(expression, attempt);
            let met = fault.filter(|fault| {
                failures.iter().any(|failure| failure.fault.as_ref() == Some(fault))
            });
            if let Some(fault) = met.filter(|_| found.iter().all(|advice| advice.field != field)) {
                found.extend(trial.explain(field, expression, fault));
            }
        }
    }
    found
}

struct Trial<'a> {
    policy: &'a Policy,
    attempt: &'a Attempt,
    namespace: &'a Value,
    params: &'a Value,
}

impl Trial<'_> {
    fn fault(&self, expression: &Expression, attempt: &Attempt) -> Option<Fault> {
        Run::new(&names(attempt, self.namespace, self.params), &self.policy.variables)
            .value(expression)
            .err()
    }

    fn explain(&self, field: String, expression: &Expression, fault: Fault) -> Option<Advice> {
        let (kind, source) = (self.attempt.kind(), expression.source().trim());
        let update = Attempt { old: self.attempt.object.clone(), ..self.attempt.clone() };
        let (message, working) = match fault {
            Fault::ServerOnly(_) => return None,
            _ if expression.reads().names.contains("oldObject")
                && self.fault(expression, &update).is_none() =>
            {
                (
                    format!(
                        "oldObject is null when a {kind} is created, so this ends in an error."
                    ),
                    Some(format!("oldObject == null || ({source})")),
                )
            }
            Fault::NoSuchKey(key) => (
                format!(
                    "A {kind} without {key} ends in the error “no such key”: a field that is \
                     absent is not null or false."
                ),
                self.mended(expression, key),
            ),
            other => (format!("On a {kind} this ends in an error: {other}."), None),
        };
        Some(Advice { field, message, working })
    }

    fn mended(&self, expression: &Expression, mut key: String) -> Option<String> {
        let known: Vec<_> = expression.reads().names.iter().map(String::as_str).collect();
        let mut source = expression.source().trim().to_owned();
        for _ in 0..MOST_MENDS {
            source = made_optional(&source, &key)?;
            match self.fault(&*Expression::compile(&source, &known).ok()?, self.attempt) {
                None => return Some(source),
                Some(Fault::NoSuchKey(next)) => key = next,
                Some(_) => return None,
            }
        }
        None
    }
}

/// Selects `key` with `.?`, and ends its chain with a value that suits what is done with it.
fn made_optional(source: &str, key: &str) -> Option<String> {
    let key = regex::escape(key);
    let pattern = format!(r#"(\.{key}\b|\[['"]{key}['"]\])((?:\.\w+|\[['"][^'"]*['"]\])*)"#);
    let found = Regex::new(&pattern).ok()?.captures(source)?;
    let (step, mut end) = (found.get(1)?, found.get(0)?.end());
    if source[end..].starts_with('(') {
        end = source[..end].rfind('.').filter(|dot| *dot >= step.end())?;
    }
    let (before, mut after) = (&source[..step.start()], &source[end..]);
    let lead =
        before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.?".contains(c)).trim_end();
    let operand = after.trim_start().trim_start_matches(['=', '!', '<', '>']).trim_start();
    let ending = if let Some(rest) = operand.strip_prefix("null") {
        let present = std::mem::replace(&mut after, rest).trim_start().starts_with('!');
        if present { ".hasValue()" } else { " == optional.none()" }
    } else if lead.ends_with(" in") {
        ".orValue({})"
    } else if [".all(", ".exists", ".map(", ".filter(", ".size("]
        .iter()
        .any(|call| after.starts_with(call))
        || lead.ends_with("size(")
    {
        ".orValue([])"
    } else if operand.starts_with(['.', '\'', '"']) || operand.starts_with("in ") {
        ".orValue('')"
    } else if operand.starts_with(|c: char| c.is_ascii_digit()) {
        ".orValue(0)"
    } else {
        ".orValue(false)"
    };
    Some(format!(
        "{before}{}?{}{ending}{after}",
        &step.as_str()[..1],
        &source[step.start() + 1..end]
    ))
}
