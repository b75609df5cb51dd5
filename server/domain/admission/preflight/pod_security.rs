//! Pod Security admission, predicted by the two guardrails that stand in for it.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

use serde_json::Value;

use super::{Checked, World, chain::remedy};
use crate::domain::{
    admission::{Attempt, BASELINE, Policy, RESTRICTED, chosen, shipped},
    crds::Version,
    manifest::text,
    values::labels,
};

/// No later version is known to change a check.
const LATEST_CHANGE: u32 = 37;

fn policy(name: &'static str, minor: u32) -> Arc<Policy> {
    type Compiled = HashMap<(&'static str, u32), Arc<Policy>>;
    static COMPILED: LazyLock<Mutex<Compiled>> = LazyLock::new(Mutex::default);
    let compile = || {
        let spec = shipped::named(name).expect("it ships").spec.at_minor(minor);
        Arc::new(Policy::compile(&spec.policy["spec"]).expect("it compiles"))
    };
    let mut compiled = COMPILED.lock().expect("no holder panics");
    compiled.entry((name, minor.min(LATEST_CHANGE))).or_insert_with(compile).clone()
}

/// Kubernetes refuses pods at the level `enforce`, and warns of pods and workloads at the level
/// `warn`.
pub fn check(attempt: &Attempt, namespace: &Value, world: &World, checked: &mut Checked) {
    let mode = if attempt.is("pods") { "enforce" } else { "warn" };
    let label = |end: &str| {
        text(&namespace["metadata"]["labels"][format!("{}{mode}{end}", labels::POD_SECURITY)])
    };
    let level = label("");
    let guardrails: &[&str] = match level {
        "baseline" => &[BASELINE],
        "restricted" => &[BASELINE, RESTRICTED],
        _ => return,
    };
    let pinned = Version::of_any_age(label("-version")).map_or(u32::MAX, |version| version.minor);
    // Where Pod Security runs, the seccomp annotations no longer mean anything.
    let mut seen = attempt.clone();
    if let Some(Value::Object(annotations)) = seen.object.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, _| !key.contains("seccomp.security.alpha.kubernetes.io/"));
    }
    for name in guardrails {
        let policy = policy(name, world.minor.min(pinned));
        if !policy.covers(attempt, namespace) {
            continue;
        }
        checked.pass("");
        let is_guarded = chosen(namespace).any(|(guardrail, _)| guardrail == *name);
        for failure in policy.objections(&seen, namespace, &Value::Null).unwrap_or_default() {
            let message = format!("violates PodSecurity \"{level}\": {failure}");
            if mode == "enforce" {
                let denial = checked.refuse(message, remedy(name, is_guarded));
                denial.guardrail = is_guarded.then(|| (*name).into());
            } else if !is_guarded {
                checked.warn(format!("Its pods would be refused: it {message}"));
            }
        }
    }
}
