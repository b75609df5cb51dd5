//! A denial's advice can be followed, and is enough the first time.

use serde_json::{Value, json};

use crate::support::{
    ABSENT, Site, assert_has, assert_includes, at,
    audit::{forbidden, lines},
    manifests::{list, objects},
    operator::TestOperator,
    workloads::{deployment, requesting},
};

#[tokio::test]
async fn twelve_workers_of_one_owner_are_one_row_and_one_request() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace_on(cluster, json!({})).await, cluster.admin());
    let operator = TestOperator::new();
    let crds = objects(&operator.manifest());
    root.create(crds.into_iter().find(|it| it["kind"] == "CustomResourceDefinition").unwrap())
        .await;
    root.comes_to(&operator.resource(&name), None).await;
    root.create(operator.resource(&name)).await;
    let cache = root.get(&format!("-n {name} caches.{} one", operator.group)).await;
    let owner = json!({"apiVersion": cache["apiVersion"], "kind": "Cache", "name": "one", "uid": cache["metadata"]["uid"], "controller": true});
    let workers = (0..12).map(|number| {
        let mut worker =
            deployment(&name, &format!("worker-{number}"), 1, requesting("cpu", "300m"));
        worker["metadata"]["ownerReferences"] = json!([owner]);
        worker
    });
    root.apply(&list(workers)).await.ok();

    let is_whole = |page: &Value| {
        let items = page["items"].as_array().unwrap();
        items.len() == 1 && items[0]["remedy"]["quota"]["requests.cpu"] == "3.9"
    };
    let denial = site.alice.until("/denials?state=open", is_whole).await["items"][0].take();
    assert_eq!(denial["workload"], "Cache/one");
    let path = format!("/denials/{}/request", denial["id"]);
    site.app.grant(&site.alice.post(&path, json!({"reason": "Workers"})).await.ok()).await;
    root.sees(&format!("-n {name} quota leasehold"), json!({"status": {"used": {"pods": "12"}}}))
        .await;
    site.alice.until("/denials?state=open", |page| page["items"] == json!([])).await;
}

#[tokio::test]
async fn a_tenant_sees_what_helm_was_refused_at_cluster_scope() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("charts").await;
    let alice = cluster.user("alice", &[]);
    alice.run(&format!("get clusterrole {name}")).await.refused("at the cluster scope");
    let wanted = json!({"cause": {"resource": "clusterroles"}});
    let denial = site.ships_until(cluster, &name, "/denials", wanted).await;
    assert_has(&denial["remedy"], "Most charts can do without them");

    alice.run(&format!("label namespace {name} name={name}")).await.refused("cannot patch");
    let wanted = json!({"cause": {"resource": "namespaces"}});
    let denial = site.ships_until(cluster, &name, "/denials", wanted).await;
    assert_has(&denial["remedy"], "drop --create-namespace");
    let path = format!("/denials/{}/request", denial["id"]);
    site.alice.post(&path, json!({})).await.refused(409, "drop --create-namespace");
    assert!(site.bob.items("/denials").await.is_empty());
}

#[tokio::test]
async fn a_freeze_is_named_and_its_denials_end_with_it() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace_with(json!({"expires_in": "2s"})).await;
    site.alice.sees(&at(&name), json!({"state": "frozen"})).await;
    cluster.user("alice", &[]).loses(&format!("create pods -n {name}")).await;
    let web = deployment(&name, "web", 1, json!({}));
    let report = site.alice.post(&format!("{}/preflight", at(&name)), web).await.ok();
    assert_has(&report["objects"][0]["denials"][0]["remedy"], "frozen");

    site.app.admin.ship(lines(&[forbidden("alice", "create", "pods", &name)])).await.ok();
    let denial = site.alice.finds("/denials", json!({"state": "open"})).await;
    assert_has(&denial["explanation"], "The namespace is frozen");
    assert_includes(&denial["remedy"], json!({"kind": ABSENT}));
    site.change("extend", &name, json!({"expires_in": "30d"})).await;
    site.alice.sees(&format!("/denials/{}", denial["id"]), json!({"state": "resolved"})).await;
}
