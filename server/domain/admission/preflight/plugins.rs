//! The API server's own mutations of a new pod, claim or Ingress.

use serde_json::{Value, json};

use super::{
    Checked, World,
    edit::{self, each, fill, push},
};
use crate::domain::{
    admission::Attempt,
    manifest::{items, text},
};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const TOKEN_VOLUME: &str = "kube-api-access-x7k2p";
const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// `is_retried` says that a controller makes the pod, and so finds what comes later in the file.
pub fn service_account(
    attempt: &mut Attempt,
    is_retried: bool,
    world: &World,
    checked: &mut Checked,
) {
    let name =
        attempt.object["spec"]["serviceAccountName"].as_str().unwrap_or("default").to_owned();
    let account = world.get(attempt.namespace(), "ServiceAccount", &name);
    let is_expected =
        name == "default" || (is_retried && world.expects_account(attempt.namespace(), &name));
    if account.is_none() && !is_expected && world.complete {
        checked.refuse(
            format!("serviceaccount \"{name}\" not found"),
            "Create it first, or name another.",
        );
    } else if account.is_none() && !is_expected {
        checked.warn(format!(
            "The ServiceAccount {name} is in neither file. It must exist before the pod."
        ));
    }
    let wishes = [Some(&attempt.object["spec"]), account];
    let mounts =
        wishes.into_iter().flatten().find_map(|it| it["automountServiceAccountToken"].as_bool());
    checked.mutate(edit::recorded(&mut attempt.object, |pod| {
        let secrets = account.map(|account| &account["imagePullSecrets"]);
        fill(pod, json!({"spec": {"serviceAccountName": name, "serviceAccount": name, "imagePullSecrets": secrets}}));
    }));
    if let Some(spec) = attempt.object.get_mut("spec").filter(|_| mounts != Some(false)) {
        checked.pass("Its token is mounted.");
        mount_token(spec);
    }
}

fn mount_token(spec: &mut Value) {
    let lacks_it = |container: &&mut Value| {
        items(&container["volumeMounts"]).iter().all(|mount| mount["mountPath"] != TOKEN_PATH)
    };
    let mut is_needed = false;
    for list in ["/initContainers", "/containers"] {
        for container in each(spec, list).filter(lacks_it) {
            push(
                container,
                "volumeMounts",
                json!({"name": TOKEN_VOLUME, "mountPath": TOKEN_PATH, "readOnly": true}),
            );
            is_needed = true;
        }
    }
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}},
    ]);
    if is_needed {
        push(
            spec,
            "volumes",
            json!({"name": TOKEN_VOLUME, "projected": {"defaultMode": 420, "sources": sources}}),
        );
    }
}

/// For any new object.
pub fn others(attempt: &mut Attempt, world: &World, checked: &mut Checked) {
    if attempt.is("pods") && attempt.object["spec"].is_object() {
        priority(&mut attempt.object["spec"], world, checked);
        tolerations(&mut attempt.object["spec"], checked);
    } else if attempt.is("persistentvolumeclaims") {
        let claim = &mut attempt.object;
        let is_named =
            !claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"].is_null();
        let class = default_class(world, "StorageClass", "storageclass").filter(|_| !is_named);
        checked.mutate(edit::recorded(claim, |it| {
            fill(it, json!({"spec": {"storageClassName": class}}))
        }));
        fill(claim, json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}}));
    } else if attempt.resource() == "ingresses" {
        let ingress = &mut attempt.object;
        let is_named = !ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"].is_null();
        let class = default_class(world, "IngressClass", "ingressclass").filter(|_| !is_named);
        checked.mutate(edit::recorded(ingress, |it| {
            fill(it, json!({"spec": {"ingressClassName": class}}))
        }));
    }
}

/// Of several defaults, the newest counts.
fn default_class<'w>(world: &'w World, kind: &str, prefix: &str) -> Option<&'w str> {
    let mark = format!("{prefix}.kubernetes.io/is-default-class");
    let defaults =
        world.classes(kind).filter(|class| class["metadata"]["annotations"][&mark] == "true");
    let newest = defaults.max_by_key(|class| text(&class["metadata"]["creationTimestamp"]))?;
    newest["metadata"]["name"].as_str()
}

fn priority(spec: &mut Value, world: &World, checked: &mut Checked) {
    let named = spec["priorityClassName"].as_str();
    let is_meant = |class: &&Value| match named {
        Some(name) => class["metadata"]["name"] == name,
        None => class["globalDefault"] == true,
    };
    let class = world.classes("PriorityClass").find(is_meant).unwrap_or(&Value::Null);
    let system = SYSTEM_PRIORITIES.iter().find(|(name, _)| named == Some(name));
    let value = class["value"].as_i64().or(system.map(|(_, value)| *value));
    // Every cluster has the system's classes, so with none at all the world does not know them.
    let are_known = world.complete && world.classes("PriorityClass").next().is_some();
    if let Some(name) = named.filter(|_| value.is_none() && are_known) {
        let remedy = "Name a class that the cluster has, or remove priorityClassName.";
        checked.refuse(format!("no PriorityClass with name {name} was found"), remedy);
    }
    let preemption = class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority");
    let name = &class["metadata"]["name"];
    fill(
        spec,
        json!({"priorityClassName": name, "priority": value.unwrap_or(0), "preemptionPolicy": preemption}),
    );
}

/// A pod stays on a node that has failed for five minutes, unless it says otherwise.
fn tolerations(spec: &mut Value, checked: &mut Checked) {
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            ["", key].contains(&text(&it["key"]))
                && ["", "NoExecute"].contains(&text(&it["effect"]))
        };
        if !items(&spec["tolerations"]).iter().any(covers) {
            push(
                spec,
                "tolerations",
                json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}),
            );
            checked.pass(format!("It gets a toleration of {key}."));
        }
    }
}
