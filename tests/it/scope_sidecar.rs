//! `narrow --scope` and the catalogue add the scope proxy to an operator that takes no list.

use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, assert_has, assert_includes, manifests,
    operator::TestOperator,
    program::{Ran, leasehold},
};

const IMAGE: &str = "registry.example.com/leasehold:1";

async fn narrow(manifest: &str, flags: &str) -> Ran {
    let line = format!("narrow - {flags}");
    leasehold(&line.split(' ').collect::<Vec<_>>(), manifest).await
}

fn of_kind(manifest: &str, kind: &str) -> Vec<Value> {
    manifests::objects(manifest).into_iter().filter(|object| object["kind"] == kind).collect()
}

fn pod_of(manifest: &str) -> Value {
    of_kind(manifest, "Deployment")[0]["spec"]["template"]["spec"].take()
}

#[tokio::test]
async fn narrow_adds_it_only_where_no_setting_takes_a_list() {
    let with_setting = |name| {
        TestOperator::new()
            .manifest()
            .replace("WATCH_NAMESPACES, value: \"\"", &format!("{name}, value: own"))
    };
    let flags = format!("-n a b --scope {IMAGE}");
    let plain = narrow(&with_setting("WATCH_NAMESPACES"), &flags).await.ok();
    assert!(!plain.contains(IMAGE));

    let unlimited = with_setting("UNRELATED");
    narrow(&unlimited, "-n a b").await.refused("unless you pass --scope");
    let scoped = narrow(&unlimited, &flags).await.ok();
    let host = json!({"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"});
    let containers = json!([{"image": IMAGE, "lifecycle": {"postStart": {}}}, {"name": "manager", "env": [{"value": "own"}, host, {}]}]);
    assert_includes(&pod_of(&scoped)["containers"], containers);
    assert_eq!(narrow(&scoped, &flags).await.ok(), scoped);
    let moved = narrow(&scoped, "-n c").await.ok();
    assert_eq!(pod_of(&moved), pod_of(&scoped));
    assert!(
        of_kind(&moved, "ConfigMap")[0]["data"]["namespaces"]
            .as_str()
            .unwrap()
            .starts_with("c\ncache-")
    );

    let single = pod_of(
        &narrow(&with_setting("WATCH_NAMESPACE"), &format!("{flags} --kubernetes 1.34")).await.ok(),
    );
    assert_includes(
        &single["initContainers"],
        json!([{"image": IMAGE, "restartPolicy": "Always"}]),
    );
    assert_eq!(single["containers"][0]["env"][0], json!({"name": "WATCH_NAMESPACE", "value": ""}));
    narrow(&unlimited, "-n a --scope not\"an-image").await.refused("Name an image");
}

async fn a_grant_changes_the_list_and_not_the_pod(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let operator = TestOperator::new();
    let (name, home, admin) = (&operator.name, &operator.home, cluster.admin());
    let manifest = operator.manifest().replace("WATCH_NAMESPACES", "UNRELATED");
    assert_has(&site.upload(name, &manifest).await["concerns"], "watch_not_scoped");
    let upload = json!({"name": name, "manifest": manifest, "scope": IMAGE});
    assert_eq!(site.app.admin.post("/operators", upload).await.ok()["concerns"], json!([]));
    site.app.grant(&site.ask_about("install", name, json!({})).await.ok()).await;

    let list = async || {
        admin.get(&format!("-n {home} configmap {name}-scope")).await["data"]["namespaces"].take()
    };
    assert_eq!(list().await, format!("{home}\n"));
    let mut granted = Vec::new();
    for stem in ["a", "b"] {
        let namespace = site.namespace(stem).await;
        site.change("operator", &namespace, json!({"operator": name})).await;
        granted.push(namespace);
    }
    assert_eq!(list().await, format!("{}\n{home}\n", granted.join("\n")));
    let deployment = admin.get(&format!("-n {home} deployment {name}")).await;
    let place = if version == NEW { "initContainers" } else { "containers" };
    assert_eq!(deployment["spec"]["template"]["spec"][place][0]["image"], IMAGE);
    let made = admin.sees(&format!("-n {home} pods"), json!({"items": [{}]})).await;
    assert_eq!(
        admin.get(&format!("-n {home} replicasets")).await["items"].as_array().unwrap().len(),
        1,
        "{made}"
    );
}

#[tokio::test]
async fn a_grant_changes_the_list_and_not_the_pod_on_the_newest_cluster() {
    Box::pin(a_grant_changes_the_list_and_not_the_pod(NEW)).await;
}

#[tokio::test]
async fn a_grant_changes_the_list_and_not_the_pod_on_the_oldest_cluster() {
    Box::pin(a_grant_changes_the_list_and_not_the_pod(OLD)).await;
}
