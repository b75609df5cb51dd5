//! The main job from end to end, on the newest Kubernetes and on the oldest.

use serde_json::json;

use crate::support::{
    NEW, OLD, Site, assert_has, assert_includes, at, unique,
    workloads::{deployment, requesting},
};

async fn story(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let (admin, name) = (&site.app.admin, unique("search"));
    let next_door = site.bob.ask_namespace(json!({"tenant": "payments"})).await.ok();
    let next_door = site.app.grant(&next_door).await["namespace"].as_str().unwrap().to_owned();

    let draft = json!({
        "kind": "namespace", "tenant": "search", "cluster": "main", "namespace": name,
        "profile": "small", "reason": "A place for the indexer",
    });
    let preview = site.alice.post("/requests/preview", draft.clone()).await.ok();
    assert_has(&preview["details"], "alice can manage workloads and access.");
    assert_includes(
        &preview["budget_after"][1],
        json!({"resource": "requests.cpu", "used": "1", "left": "7"}),
    );
    assert_eq!(preview["warnings"].to_string().contains("ignores Pod Security"), version == OLD);
    assert!(site.alice.items("/requests").await.is_empty());

    let request = site.alice.post("/requests", draft).await.ok();
    assert_includes(&request, json!({"state": "pending", "digest": preview["digest"]}));
    let kinds =
        ["Namespace", "ResourceQuota", "LimitRange", "NetworkPolicy", "RoleBinding", "RoleBinding"];
    assert_includes(
        &request["changes"],
        kinds.map(|kind| json!({"action": "add", "kind": kind})).into(),
    );
    assert!(cluster.admin().get(&format!("namespace {name}")).await.is_null());

    admin.finds("/requests?waiting=me", json!({"id": request["id"]})).await;
    let applied = site.app.grant(&request).await;
    assert_includes(
        &applied["timeline"],
        json!([{"act": "submitted"}, {"act": "approved"}, {"act": "applied"}]),
    );
    for change in request["changes"].as_array().unwrap() {
        let what = format!(
            "-n {name} {} {}",
            change["kind"].as_str().unwrap(),
            change["name"].as_str().unwrap()
        );
        let live = cluster.admin().get(&what).await;
        assert_includes(&live, change["after"].clone());
        assert_eq!(live["metadata"]["annotations"]["leasehold.dev/approvers"], "admin");
    }

    let (alice, carol) = (cluster.user("alice", &[]), cluster.user("carol", &[]));
    alice.create(deployment(&name, "web", 2, requesting("cpu", "600m"))).await;
    alice.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 1}})).await;
    alice
        .run(&format!("-n {next_door} get secrets"))
        .await
        .refused("cannot list resource \"secrets\"");
    alice
        .run(&format!("-n {name} delete resourcequota leasehold"))
        .await
        .refused("cannot delete resource");
    alice.run(&format!("label namespace {name} a=b")).await.refused("cannot patch resource");
    assert!(carol.can(&format!("create deployments -n {name}")).await);
    assert!(!carol.can(&format!("create rolebindings -n {name}")).await);
    site.bob.get(&at(&name)).await.refused(404, "no such namespace");

    let stuck = json!({"kind": "quota", "workload": "Deployment/web", "remedy": {"quota": {"requests.cpu": "1.8"}}});
    let denial = site.alice.finds(&format!("/denials?namespace={name}"), stuck).await;
    assert_has(&denial["message"], "exceeded quota: leasehold");

    let raised = site.change("quota", &name, json!({"quota": {"requests.cpu": "1.2"}})).await;
    assert_eq!(raised["details"], json!(["The quota for requests.cpu goes from 1 to 1.2."]));
    alice
        .sees(
            &format!("-n {name} quota leasehold"),
            json!({"status": {"hard": {"requests.cpu": "1200m"}}}),
        )
        .await;
    alice.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 2}})).await;

    let full = json!({"resource": "requests.cpu", "limit": "1.2", "used": "1.2", "left": "0", "over": false});
    let now =
        site.carol.until(&at(&name), |now| now["usage"].as_array().unwrap().contains(&full)).await;
    assert_includes(&now, json!({"state": "ready", "revision": 2, "applied_revision": 2}));
}

#[tokio::test]
async fn a_tenant_asks_deploys_and_outgrows_a_namespace() {
    story(NEW).await;
}

#[tokio::test]
async fn the_same_holds_on_the_oldest_kubernetes() {
    story(OLD).await;
}
