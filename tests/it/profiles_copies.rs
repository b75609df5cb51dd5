//! A profile's copies of Secrets and ConfigMaps, on real clusters.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Pages, Site, assert_has,
    shortcuts::{ABSENT, assert_includes, at},
    unique, workloads,
};

const VALUES: [&str; 3] = ["first-hidden-value", "second-hidden-value", "third-hidden-value"];

fn secret(home: &str, key: &str, value: &str) -> Value {
    let metadata = json!({"name": "registry", "namespace": home});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {key: BASE64_STANDARD.encode(value)}})
}

async fn copies_follow_their_source(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let (admin, alice) = (cluster.admin(), cluster.user("alice", &[]));
    let home = unique("platform");
    admin.run(&format!("create namespace {home}")).await.ok();
    admin.create(secret(&home, "old", VALUES[0])).await;
    admin
        .run(&format!("-n {home} create configmap trust --from-literal ca={}", VALUES[0]))
        .await
        .ok();
    let source = |kind, name| json!({"kind": kind, "namespace": home, "name": name});
    let copies = json!([source("Secret", "registry"), source("ConfigMap", "trust")]);
    let fields = json!({"copies": copies, "pod_defaults": {"image_pull_secrets": ["registry"]}});
    let name = site.namespace_on(cluster, fields).await;
    let copy = format!("-n {name} secret registry");
    assert_eq!(admin.get(&copy).await["data"], secret(&home, "old", VALUES[0])["data"]);
    assert_eq!(admin.get(&format!("-n {name} configmap trust")).await["data"]["ca"], VALUES[0]);
    alice.run(&format!("delete {copy}")).await.refused("comes with the namespace's profile");
    let template = workloads::deployment(&name, "app", 1, json!({}))["spec"]["template"].take();
    alice.create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app", "namespace": name}, "spec": template["spec"]})).await;
    assert_eq!(
        admin.get(&format!("-n {name} pod app")).await["spec"]["imagePullSecrets"],
        json!([{"name": "registry"}])
    );

    let rotated = secret(&home, "new", VALUES[1]);
    admin.run_with(&["replace", "-f", "-"], &rotated.to_string()).await.ok();
    let renewed = json!({"data": {"new": rotated["data"]["new"], "old": ABSENT}});
    admin.sees(&copy, renewed.clone()).await;
    admin.run(&format!(r#"patch {copy} -p {{"stringData":{{"old":"{}"}}}}"#, VALUES[2])).await.ok();
    admin.sees(&copy, renewed.clone()).await;
    admin
        .run(&format!(r#"-n {name} patch configmap trust -p {{"data":{{"ca":"{}"}}}}"#, VALUES[2]))
        .await
        .ok();
    admin.sees(&format!("-n {name} configmap trust"), json!({"data": {"ca": VALUES[0]}})).await;

    admin.run(&format!("-n {home} delete secret registry")).await.ok();
    let is_lost = |cluster: &Value| {
        cluster["warnings"].to_string().contains("registry on main cannot be copied")
    };
    site.app.admin.until("/clusters/main", is_lost).await;
    assert_has(Pages::of(&site.app.url, "admin").await.get("/").await.text, "cannot be copied");
    assert_includes(&admin.get(&copy).await, renewed);
    let mut retyped = secret(&home, "password", VALUES[2]);
    retyped["type"] = "kubernetes.io/basic-auth".into();
    admin.create(retyped.clone()).await;
    admin.sees(&copy, json!({"type": retyped["type"], "data": retyped["data"]})).await;
    site.app.admin.until("/clusters/main", |cluster| !is_lost(cluster)).await;

    let pages = Pages::of(&site.app.url, "alice").await;
    let bundle = site.alice.get(&format!("{}/bundle", at(&name))).await.text;
    let shown =
        [site.app.dump().await, site.app.log(), bundle, pages.get(&at(&name)).await.text].concat();
    assert_has(&shown, "copy_source_lost");
    for value in VALUES {
        assert!(
            !shown.contains(value) && !shown.contains(&BASE64_STANDARD.encode(value)),
            "{value}"
        );
    }
    let provider = "-n kube-system --as system:leasehold:provider";
    assert!(!admin.can(&format!("list secrets {provider}")).await);
    let adoption = site.app.admin.ask("adopt", &home, json!({"profile": "small"})).await;
    adoption.refused_at(422, "namespace", "copies from it");

    site.change("release", &name, json!({"keep": true})).await;
    assert_eq!(admin.get(&copy).await, Value::Null);
}

#[tokio::test]
async fn copies_follow_their_source_on_the_newest_cluster() {
    Box::pin(copies_follow_their_source(NEW)).await;
}

#[tokio::test]
async fn copies_follow_their_source_on_the_oldest_cluster() {
    Box::pin(copies_follow_their_source(OLD)).await;
}

#[tokio::test]
async fn a_token_and_what_a_tenant_or_leasehold_holds_are_no_sources() {
    let (site, cluster) = Site::start().await;
    let admin = cluster.admin();
    let (home, tenants) = (unique("platform"), site.namespace("team").await);
    let token = |name: &str| {
        let annotations = json!({"kubernetes.io/service-account.name": "robot"});
        let metadata = json!({"name": name, "namespace": home, "annotations": annotations});
        json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": metadata})
    };
    admin.run(&format!("create namespace {home}")).await.ok();
    admin.run(&format!("-n {home} create serviceaccount robot")).await.ok();
    admin.create(token("early")).await;
    let copying = |home: &str, name: &str| json!({"copies": [{"kind": "Secret", "namespace": home, "name": name}]});
    for (spec, reason) in [
        (copying(&home, "early"), "ServiceAccount's token"),
        (copying(&tenants, "any"), "a tenant's namespace"),
        (copying("leasehold-system", "any"), "Leasehold's own namespace"),
    ] {
        site.app.admin.put("/profiles/bad", spec).await.refused_at(422, "copies.0", reason);
    }

    let saved = site.app.admin.put("/profiles/late", copying(&home, "late")).await.ok();
    assert_has(&saved["warnings"], "It does not exist");
    admin.create(token("late")).await;
    let request = site.alice.ask_namespace(json!({"profile": "late"})).await.ok();
    site.app.admin.approve(&request).await.ok();
    assert_has(&site.alice.wait_for(&request, "failed").await["error"], "ServiceAccount's token");
    let name = request["namespace"].as_str().unwrap();
    assert_eq!(admin.get(&format!("-n {name} secret late")).await, Value::Null);
}
