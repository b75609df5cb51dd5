//! Adds the scope proxy to an operator's pod, and points the operator at it.

use serde_json::{Value, json};

use crate::domain::{
    crds::Version,
    manifest::{Manifest, Object, items, text},
};

/// Of one scope proxy, and of one list or watch through the gateway.
pub const MOST_NAMESPACES: usize = 500;
/// Where a client in a pod looks for its token and its server's authority.
pub const ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// On the pods that have the proxy.
pub const LABEL: &str = "leasehold.dev/scoped";
pub const CONTAINER: &str = "leasehold-scope";
pub const LIST_FLAG: &str = "--namespaces-file";

const PORT: u16 = 16443;
const ACCOUNT_VOLUME: &str = "leasehold-scope-account";
const LIST_VOLUME: &str = "leasehold-scope-list";
const SHARED_DIR: &str = "/leasehold/account";
const LIST_DIR: &str = "/leasehold/list";
const LIST_KEY: &str = "namespaces";
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
/// The first version that has native sidecars on by default.
const NATIVE_SINCE: u32 = 29;

pub fn is_in(pod: &Value) -> bool {
    let mut all = items(&pod["containers"]).iter().chain(items(&pod["initContainers"]));
    all.any(|container| container["name"] == CONTAINER)
}

fn list_name(workload: &Object) -> String {
    format!("{}-scope", workload.name())
}

/// The ConfigMap from which a workload's proxy reads its namespaces. It changes with no restart.
pub fn list_for(workload: &Object, namespaces: &[&str]) -> Object {
    let lines: String = namespaces.iter().map(|name| format!("{name}\n")).collect();
    let metadata = json!({"name": list_name(workload), "namespace": workload.namespace()});
    let list = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {LIST_KEY: lines}});
    Object::new(list, None).expect("it has a kind and a name")
}

/// Each takes the place of that of an earlier narrowing, or goes last.
pub fn place_lists(manifest: &mut Manifest, lists: Vec<Object>) {
    for list in lists {
        let is_earlier = |it: &&mut Object| {
            it.is("", "ConfigMap") && it.name() == list.name() && it.namespace() == list.namespace()
        };
        match manifest.objects.iter_mut().find(is_earlier) {
            Some(earlier) => *earlier = list,
            None => manifest.objects.push(list),
        }
    }
}

/// In the form that works on every version. A kubelet starts containers in order, and goes on to
/// the next only once the hook of the last has ended.
pub fn add(workload: &mut Object, image: &str) {
    let list = list_name(workload);
    let Some(pod) = workload.pod_spec_mut() else { return };
    let mut containers = items(&pod["containers"]).to_vec();
    containers.retain(Value::is_object);
    let Some(main) = containers.first().cloned() else { return };
    containers.iter_mut().for_each(point_at_proxy);
    containers.insert(0, proxy(image, mounted_account(pod), &main));
    pod["containers"] = containers.into();
    push(&mut pod["volumes"], json!({"name": ACCOUNT_VOLUME, "emptyDir": {"medium": "Memory"}}));
    push(&mut pod["volumes"], json!({"name": LIST_VOLUME, "configMap": {"name": list}}));

    let Some(template) = workload.pod_template_mut() else { return };
    let mut marks = json!({"labels": {LABEL: "true"}});
    if template["metadata"]["annotations"][DEFAULT_CONTAINER].is_null() {
        marks["annotations"] = json!({DEFAULT_CONTAINER: main["name"]});
    }
    json_patch::merge(template, &json!({"metadata": marks}));
}

/// Where the pod mounts its account by hand, the proxy gets that mount.
fn mounted_account(pod: &Value) -> Option<Value> {
    let mut mounts = items(&pod["containers"]).iter().flat_map(|it| items(&it["volumeMounts"]));
    mounts.find(|mount| is_account(mount)).cloned()
}

fn is_account(mount: &Value) -> bool {
    text(&mount["mountPath"]).trim_end_matches('/') == ACCOUNT_DIR
}

fn point_at_proxy(container: &mut Value) {
    let settings = [
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1".to_owned()),
        ("KUBERNETES_SERVICE_PORT", PORT.to_string()),
    ];
    for (name, value) in settings {
        super::Setting::Variable(name.into()).set(container, &value);
    }
    let mut mounts = items(&container["volumeMounts"]).to_vec();
    mounts.retain(|mount| !is_account(mount));
    mounts.push(json!({"name": ACCOUNT_VOLUME, "mountPath": ACCOUNT_DIR, "readOnly": true}));
    container["volumeMounts"] = mounts.into();
}

fn proxy(image: &str, own_account: Option<Value>, main: &Value) -> Value {
    let address = format!("127.0.0.1:{PORT}");
    let mut mounts = vec![
        json!({"name": ACCOUNT_VOLUME, "mountPath": SHARED_DIR}),
        json!({"name": LIST_VOLUME, "mountPath": LIST_DIR, "readOnly": true}),
    ];
    mounts.extend(own_account);
    let mut security = json!({
        "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
        "capabilities": {"drop": ["ALL"]},
    });
    // So the pod passes the same admission as before.
    for field in ["runAsNonRoot", "runAsUser", "runAsGroup", "seccompProfile"] {
        if let Some(value) = main["securityContext"].get(field) {
            security[field] = value.clone();
        }
    }
    json!({
        "name": CONTAINER,
        "image": image,
        "args": [
            "scope", format!("--listen={address}"), format!("{LIST_FLAG}={LIST_DIR}/{LIST_KEY}"),
            format!("--tls-dir={SHARED_DIR}"), "--copy-account",
        ],
        "lifecycle": {"postStart": {"exec": {"command": ["leasehold", "await-scope", address]}}},
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": security,
        "volumeMounts": mounts,
    })
}

fn push(list: &mut Value, item: Value) {
    *list = items(list).iter().cloned().chain([item]).collect();
}

/// Makes each proxy a native sidecar where the version has those. It then also outlasts its
/// operator when the pod ends.
pub fn fit_to(manifest: &mut Manifest, version: Version) {
    if version.minor < NATIVE_SINCE {
        return;
    }
    for pod in manifest.objects.iter_mut().filter_map(Object::pod_spec_mut) {
        let Some(containers) = pod.get_mut("containers").and_then(Value::as_array_mut) else {
            continue;
        };
        let Some(at) = containers.iter().position(|it| it["name"] == CONTAINER) else { continue };
        let mut proxy = containers.remove(at);
        proxy["restartPolicy"] = "Always".into();
        push(&mut pod["initContainers"], proxy);
    }
}
