//! The steps of admission for one write, in the API server's order. A refusal does not stop the
//! later ones.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{
    Checked, Step, World,
    edit::{self, each, fill, push},
    expand::Batch,
    limits, quota,
};
use crate::domain::{
    admission::{
        Attempt, BASELINE, Enforcement, PodDefaults, Policy, RESTRICTED, Violation, chosen, naming,
        shipped,
    },
    cel::Fault,
    listed,
    manifest::{items, text},
    values::labels,
};

/// Without these a workload cannot be expanded.
const COUNTS: [&str; 3] =
    ["/spec/replicas", "/spec/parallelism", "/spec/jobTemplate/spec/parallelism"];
pub const POD_SPECS: [&str; 3] =
    ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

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
    let (new_pod, ranges) =
        (attempt.is("pods") && attempt.creates(), world.all(attempt.namespace(), "LimitRange"));

    checked.enter(Step::NamespaceLifecycle);
    let namespace = lifecycle(&attempt, world, &mut checked);

    checked.enter(Step::LimitRangeDefaults);
    if new_pod && !ranges.is_empty() {
        checked
            .mutate(edit::recorded(&mut attempt.object, |pod| limits::give_defaults(pod, &ranges)));
        batch
            .iter_mut()
            .flat_map(|batch| &mut batch.replaces)
            .for_each(|(pod, _)| limits::give_defaults(pod, &ranges));
    }

    checked.enter(Step::ServiceAccount);
    if new_pod {
        service_account(&mut attempt, batch.is_some(), world, &mut checked);
    }

    checked.enter(Step::Mutations);
    let patch = PodDefaults::of(&namespace).patch(&attempt);
    if let Ok(operations @ json_patch::Patch(_)) = serde_json::from_value(json!(patch))
        && !patch.is_empty()
        && json_patch::patch(&mut attempt.object, &operations).is_ok()
    {
        checked.mutate(patch);
    }

    checked.enter(Step::Validation);
    let built_in = ["", "apps", "batch"].contains(&attempt.group());
    for spec in POD_SPECS
        .iter()
        .filter_map(|at| attempt.object.pointer(at))
        .filter(|spec| built_in && spec["containers"].is_array())
    {
        checked.pass("");
        limits::validate(spec, &mut checked);
    }

    for count in COUNTS
        .iter()
        .filter(|at| built_in && attempt.object.pointer(at).is_some_and(|it| !it.is_u64()))
    {
        let field = count[1..].replace('/', ".");
        checked.refuse(
            format!("{field} is not a whole number of zero or more"),
            "Write it as a number, without quotes.",
        );
    }

    checked.enter(Step::LimitRangeBounds);
    if !ranges.is_empty() && (new_pod || attempt.is("persistentvolumeclaims")) {
        checked.pass("");
        (if new_pod { limits::check_pod } else { limits::check_claim })(
            &attempt.object,
            &ranges,
            &mut checked,
        );
    }

    checked.enter(Step::PodSecurity);
    if world.pod_security {
        pod_security(&attempt, &namespace, &mut checked);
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

fn service_account(attempt: &mut Attempt, retried: bool, world: &World, checked: &mut Checked) {
    let name =
        attempt.object["spec"]["serviceAccountName"].as_str().unwrap_or("default").to_owned();
    let account = world.get(attempt.namespace(), "ServiceAccount", &name);
    if account.is_none()
        && name != "default"
        && !(retried && world.expects_account(attempt.namespace(), &name))
    {
        match world.complete {
            true => drop(checked.refuse(
                format!("serviceaccount \"{name}\" not found"),
                "Create it first, or name another.",
            )),
            false => checked.warn(format!(
                "The ServiceAccount {name} is in neither file. It must exist before the pod."
            )),
        }
    }
    let wishes = [Some(&attempt.object["spec"]), account];
    let mounts = wishes
        .into_iter()
        .flatten()
        .find_map(|it| it["automountServiceAccountToken"].as_bool())
        .unwrap_or(true);
    checked.mutate(edit::recorded(&mut attempt.object, |pod| {
        let secrets = account.map(|account| &account["imagePullSecrets"]);
        fill(pod, json!({"spec": {"serviceAccountName": name, "serviceAccount": name, "imagePullSecrets": secrets}}));
    }));
    let Some(spec) = attempt.object.get_mut("spec").filter(|_| mounts) else { return };
    checked.pass("Its token is mounted.");
    for list in ["/initContainers", "/containers"] {
        for container in each(spec, list).filter(|it| {
            items(&it["volumeMounts"]).iter().all(|mount| mount["mountPath"] != TOKEN_PATH)
        }) {
            push(
                container,
                "volumeMounts",
                json!({"name": "kube-api-access", "mountPath": TOKEN_PATH, "readOnly": true}),
            );
        }
    }
    let sources = json!([{"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}}]);
    push(
        spec,
        "volumes",
        json!({"name": "kube-api-access", "projected": {"defaultMode": 420, "sources": sources}}),
    );
}

/// Kubernetes refuses pods at the level `enforce`, and warns of pods and workloads at the level
/// `warn`.
fn pod_security(attempt: &Attempt, namespace: &Value, checked: &mut Checked) {
    fn compiled(name: &str) -> Policy {
        Policy::compile(&shipped::named(name).expect("it ships").spec.policy["spec"])
            .expect("it compiles")
    }
    static LEVELS: [(&str, LazyLock<Policy>); 2] = [
        (BASELINE, LazyLock::new(|| compiled(BASELINE))),
        (RESTRICTED, LazyLock::new(|| compiled(RESTRICTED))),
    ];
    let mode = if attempt.is("pods") { "enforce" } else { "warn" };
    let level = text(&namespace["metadata"]["labels"][format!("{}{mode}", labels::POD_SECURITY)]);
    let depth =
        ["baseline", "restricted"].iter().position(|known| *known == level).map_or(0, |at| at + 1);
    // Where Pod Security runs, the seccomp annotations no longer mean anything.
    let mut seen = attempt.clone();
    if let Some(annotations) =
        seen.object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.retain(|key, _| !key.contains("seccomp.security.alpha.kubernetes.io/"));
    }
    for (name, policy) in
        LEVELS[..depth].iter().filter(|(_, policy)| policy.covers(attempt, namespace))
    {
        checked.pass("");
        let guarded = chosen(namespace).any(|(guardrail, _)| guardrail == *name);
        for failure in policy
            .judge(&seen, namespace, &Value::Null)
            .into_iter()
            .flat_map(|found| found.failures)
        {
            let message = format!("violates PodSecurity \"{level}\": {}", failure.message);
            if mode == "enforce" {
                checked.refuse(message, remedy(name, guarded)).guardrail =
                    guarded.then(|| (*name).into());
            } else if !guarded {
                checked.warn(format!("Its pods would be refused: it {message}"));
            }
        }
    }
}

fn remedy(guardrail: &str, liftable: bool) -> String {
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
