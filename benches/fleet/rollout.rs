//! Rolls a profile's objects out to many namespaces, against applying them straight to the API
//! server.
//!
//! The server is stopped during the direct runs, which write into namespaces that it does not
//! manage. The first writes the bare objects where no guardrail applies. The second, which the
//! target is for, writes what Leasehold wrote, under the same guardrails.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{
    judge, seconds,
    site::{AT_ONCE, Site},
    stage::{Stage, apply, settle},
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

/// The seconds that it takes to put `objects` into each of as many new namespaces with `labels`.
async fn directly(stage: &Stage, stem: &str, labels: &Value, objects: &[Value]) -> f64 {
    let admin = stage.plane.admin().await;
    let names: Vec<_> = (0..NAMESPACES).map(|n| format!("{stem}-{n}")).collect();
    let create = |name: &String| {
        let metadata = json!({"name": name, "labels": labels});
        apply(&admin, json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    };
    stream::iter(&names).for_each_concurrent(AT_ONCE, create).await;
    settle().await;
    let fill = async |name: &String| {
        for mut object in objects.iter().cloned() {
            object["metadata"]["namespace"] = json!(name);
            apply(&admin, object).await;
        }
    };
    seconds(stream::iter(&names).for_each_concurrent(AT_ONCE, fill)).await
}

fn get(stage: &Stage, what: &str) -> Value {
    let answer = stage.plane.kubectl().args(["get", "-o", "json"]).args(what.split(' ')).output();
    serde_json::from_slice(&answer.unwrap().stdout).unwrap()
}

/// The profile's objects with Leasehold's labels and annotations.
fn as_written(stage: &Stage) -> Vec<Value> {
    let written = |number| {
        let mut object = object(number, "team-0");
        let kind = object["kind"].as_str().unwrap();
        let mut live = get(stage, &format!("{kind} platform-{number} -n team-0"));
        for marks in ["labels", "annotations"] {
            object["metadata"][marks] = live["metadata"][marks].take();
        }
        object
    };
    (0..OBJECTS).map(written).collect()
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
    let objects: Vec<_> = (0..OBJECTS).map(|number| object(number, "team-0")).collect();
    let bare = directly(stage, "bare", &json!({}), &objects).await;

    site.restart().await;
    let mut requests = Vec::new();
    let opening = seconds(async { requests = open_rollout(&site).await }).await;
    println!("Saving the profile and opening its {NAMESPACES} requests took {opening:.2} s.");
    settle().await;
    let through = seconds(site.grant(&requests)).await;
    println!("Against bare objects with no guardrails, in {bare:.2} s: {:.2}", through / bare);

    site.server.process.kill();
    let labels = get(stage, "namespace team-0")["metadata"]["labels"].take();
    let direct = directly(stage, "direct", &labels, &as_written(stage)).await;
    let what = format!(
        "{OBJECTS} objects in {NAMESPACES} namespaces, {through:.2} s against {direct:.2} s"
    );
    judge(&what, through / direct, 1.5)
}
