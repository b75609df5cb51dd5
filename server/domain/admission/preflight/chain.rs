//! The steps of admission for one write, in the API server's order. A refusal does not stop the
//! later ones.

use serde_json::{Value, json};

use super::{
    Checked, Step, World, creation, edit, expand::Batch, limits, mistakes, plugins, pod_security,
    quota,
};
use crate::domain::{
    admission::{Attempt, Enforcement, PodDefaults, Violation, chosen, naming},
    cel::Fault,
    listed,
    manifest::Catalog,
    values::labels,
};

/// Without these a workload cannot be expanded.
const COUNTS: [&str; 3] =
    ["/spec/replicas", "/spec/parallelism", "/spec/jobTemplate/spec/parallelism"];
pub const POD_SPECS: [&str; 3] =
    ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];

/// Returns the write as it would be stored, too. With `batch`, it is a controller's.
pub fn admit(
    mut attempt: Attempt,
    mut batch: Option<Batch>,
    world: &mut World,
) -> (Checked, Attempt) {
    let mut checked = Checked::of(&attempt);
    if let Some(batch) = &batch {
        (checked.made_by, checked.count) = (Some(batch.made_by.clone()), batch.count);
        checked.warnings.extend(batch.caveat.map(String::from));
    }
    let namespace = mutate(&mut attempt, batch.as_mut(), world, &mut checked);

    checked.enter(Step::Validation);
    validate(&attempt, &mut checked);

    checked.enter(Step::LimitRangeBounds);
    let ranges = world.all(attempt.namespace(), "LimitRange");
    if !ranges.is_empty() && attempt.is("pods") && attempt.creates() {
        checked.pass("");
        limits::check_pod(&attempt.object, &ranges, &mut checked);
    } else if !ranges.is_empty() && attempt.is("persistentvolumeclaims") {
        checked.pass("");
        limits::check_claim(&attempt.object, &ranges, &mut checked);
    }

    checked.enter(Step::PodSecurity);
    if world.pod_security {
        pod_security::check(&attempt, &namespace, world, &mut checked);
    }

    checked.enter(Step::Guardrails);
    let judgement = world.rules.judge(&attempt, &namespace);
    if !judgement.consulted.is_empty() {
        checked.pass(format!("Checked: {}.", listed(&judgement.consulted)));
    }
    judgement
        .violations
        .into_iter()
        .for_each(|violation| record(violation, &namespace, &mut checked));

    checked.enter(Step::Quota);
    if attempt.subresource().is_empty() {
        quota::check(&attempt, batch.as_ref(), world, &mut checked);
    }
    (checked, attempt)
}

/// The steps that change the object. Returns the Namespace that the write is in.
pub fn mutate(
    attempt: &mut Attempt,
    batch: Option<&mut Batch>,
    world: &World,
    checked: &mut Checked,
) -> Value {
    let is_new_pod = attempt.is("pods") && attempt.creates();
    let is_retried = batch.is_some();

    checked.enter(Step::NamespaceLifecycle);
    let namespace = lifecycle(attempt, world, checked);

    checked.enter(Step::LimitRangeDefaults);
    let ranges = world.all(attempt.namespace(), "LimitRange");
    if is_new_pod && !ranges.is_empty() {
        checked
            .mutate(edit::recorded(&mut attempt.object, |pod| limits::give_defaults(pod, &ranges)));
        if let Some((replaced, _)) = batch.and_then(|batch| batch.replaces.as_mut()) {
            limits::give_defaults(replaced, &ranges);
        }
    }

    checked.enter(Step::ServiceAccount);
    if is_new_pod {
        plugins::service_account(attempt, is_retried, world, checked);
    }

    checked.enter(Step::Mutations);
    if attempt.creates() {
        plugins::others(attempt, world, checked);
    }
    let patch = PodDefaults::of(&namespace).patch(attempt);
    if let Ok(operations @ json_patch::Patch(_)) = serde_json::from_value(json!(patch))
        && !patch.is_empty()
        && json_patch::patch(&mut attempt.object, &operations).is_ok()
    {
        checked.mutate(patch);
    }
    if attempt.creates() {
        creation::complete(attempt);
    }
    namespace
}

fn validate(attempt: &Attempt, checked: &mut Checked) {
    if Catalog::is_built_in(attempt.group()) && attempt.group() != "apiextensions.k8s.io" {
        mistakes::check(&attempt.object, checked);
    }
    if !["", "apps", "batch"].contains(&attempt.group()) {
        return;
    }
    let specs = POD_SPECS.iter().filter_map(|at| attempt.object.pointer(at));
    for spec in specs.filter(|spec| spec["containers"].is_array()) {
        checked.pass("");
        limits::validate(spec, checked);
    }
    for count in
        COUNTS.iter().filter(|at| attempt.object.pointer(at).is_some_and(|it| !it.is_u64()))
    {
        let field = count[1..].replace('/', ".");
        checked.refuse(
            format!("{field} is not a whole number of zero or more"),
            "Write it as a number, without quotes.",
        );
    }
}

/// Returns the Namespace that the write is in, or null at cluster scope.
fn lifecycle(attempt: &Attempt, world: &World, checked: &mut Checked) -> Value {
    let name = attempt.namespace();
    match world.get("", "Namespace", name) {
        _ if name.is_empty() => return Value::Null,
        Some(found) if attempt.creates() && found["metadata"]["deletionTimestamp"].is_string() => {
            let message = format!(
                "unable to create new content in namespace {name} because it is being terminated"
            );
            checked.refuse(message, "Use another namespace.");
            return found.clone();
        }
        Some(found) => {
            checked.pass("");
            return found.clone();
        }
        None if world.complete => {
            let message =
                format!("it names the namespace {name}, which is not the one that is being tried");
            checked.refuse(message, "Remove metadata.namespace, or try it in that namespace.");
        }
        None if world.all("", "Namespace").is_empty() => {}
        None => checked.warn(format!(
            "The rules say nothing of the namespace {name}, so its limits were not checked."
        )),
    }
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {labels::NAME: name}}})
}

pub fn remedy(guardrail: &str, liftable: bool) -> String {
    match liftable {
        true => format!("Change it as the message says, or request an exception from {guardrail}."),
        false => "Change it as the message says.".into(),
    }
}

fn record(
    Violation { guardrail, enforcement, failure }: Violation,
    namespace: &Value,
    checked: &mut Checked,
) {
    let words = naming::refusal(&guardrail, &failure.message);
    let said = |denial: &super::Denial| {
        denial.step == Step::PodSecurity && denial.message.ends_with(&failure.message)
    };
    match (enforcement, &failure.fault) {
        (_, Some(fault @ Fault::ServerOnly(_))) => {
            checked.warn(format!("{guardrail} was not checked: {fault}."))
        }
        _ if checked.denials.iter().any(said) => {}
        (Enforcement::Deny, fault) => {
            let remedy = match fault {
                Some(Fault::NoSuchKey(key)) => {
                    format!(
                        "The policy reads {key}, which the object lacks. Set it, or have the \
                         policy mended."
                    )
                }
                _ => remedy(&guardrail, chosen(namespace).any(|(name, _)| name == guardrail)),
            };
            checked.refuse(words, remedy).guardrail = Some(guardrail);
        }
        (Enforcement::Warn, _) => checked.warn(words),
        (Enforcement::Audit | Enforcement::Off, _) => {
            checked.pass(format!("Only audited: {words}"))
        }
    }
}
