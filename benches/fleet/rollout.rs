//! Rolls a profile's objects out to many namespaces, against applying them straight to the API
//! server.
//!
//! The server is stopped during the direct run, which writes into namespaces that it does not
//! manage.

use futures::{StreamExt, stream};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::{Value, json};

use crate::{
    judge, seconds,
    site::{AT_ONCE, Site},
    stage::{Stage, settle},
};

const NAMESPACES: usize = 500;
const TENANTS: usize = 20;
const OBJECTS: usize = 20;

/// Half are ConfigMaps of 1 kB, and the rest ServiceAccounts and Roles.
fn object(number: usize, namespace: &str) -> Value {
    let metadata = json!({"name": format!("platform-{number}"), "labels": {"home": namespace}});
    match number % 4 {
        0 => json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        1 => json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata,
            "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}],
        }),
        _ => json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata,
            "data": {"settings": "key = value\n".repeat(85)},
        }),
    }
}

async fn apply(client: &kube::Client, object: Value) {
    let object: DynamicObject = serde_json::from_value(object).unwrap();
    let kind = GroupVersionKind::try_from(object.types.as_ref().unwrap()).unwrap();
    let resource = ApiResource::from_gvk(&kind);
    let api: Api<DynamicObject> = match &object.metadata.namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    };
    let name = object.metadata.name.as_ref().unwrap();
    api.patch(name, &PatchParams::apply("bench"), &Patch::Apply(&object)).await.unwrap();
}

async fn directly(stage: &Stage) -> f64 {
    let admin = stage.plane.admin().await;
    let names: Vec<_> = (0..NAMESPACES).map(|n| format!("direct-{n}")).collect();
    let create = |name: &String| {
        apply(&admin, json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    };
    stream::iter(&names).for_each_concurrent(AT_ONCE, create).await;
    settle().await;
    let fill = async |name: &String| {
        for number in 0..OBJECTS {
            let mut object = object(number, name);
            object["metadata"]["namespace"] = json!(name);
            apply(&admin, object).await;
        }
    };
    seconds(stream::iter(&names).for_each_concurrent(AT_ONCE, fill)).await
}

/// Saves the objects in the profile that every namespace has, and returns the roll-out's requests.
async fn open_rollout(site: &Site) -> Vec<Value> {
    let mut profile = site.get("/profiles/small").await["spec"].take();
    profile["objects"] = (0..OBJECTS).map(|n| object(n, "${leasehold.namespace}")).collect();
    site.put("/profiles/small", profile).await;
    site.post("/profiles/small/rollouts", json!({"reason": "The platform's objects"})).await;
    let pending = site.get(&format!("/requests?state=pending&limit={NAMESPACES}")).await;
    let requests = pending["items"].as_array().unwrap().clone();
    assert_eq!(requests.len(), NAMESPACES);
    requests
}

pub async fn measure(stage: &Stage) -> bool {
    let mut site = Site::start(stage, "rollout", TENANTS).await;
    site.grant(&site.ask("team", NAMESPACES, TENANTS).await).await;
    site.server.process.kill();
    let direct = directly(stage).await;

    site.restart().await;
    let mut requests = Vec::new();
    let opening = seconds(async { requests = open_rollout(&site).await }).await;
    println!("Saving the profile and opening its {NAMESPACES} requests took {opening:.2} s.");
    settle().await;
    let through = seconds(site.grant(&requests)).await;
    let what = format!(
        "{OBJECTS} objects in {NAMESPACES} namespaces, {through:.2} s against {direct:.2} s"
    );
    judge(&what, through / direct, 1.5)
}
