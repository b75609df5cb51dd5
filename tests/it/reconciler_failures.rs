//! Approvals outlast a cluster that is down or refuses, and a namespace that someone else made is
//! never taken.

use serde_json::json;

use crate::support::{
    Cluster, NEW, Site, TestApp, assert_has, assert_includes, at, eventually, unique,
};

#[tokio::test]
async fn approvals_wait_for_a_cluster_that_is_down_and_take_no_namespace_that_appeared_meanwhile() {
    let (app, mut cluster) = tokio::join!(TestApp::start(), Cluster::start(NEW));
    let mut site = app.with_tenants(&cluster).await;
    let (admin, overtaken) = (site.app.admin.clone(), unique("overtaken"));

    cluster.plane.stop_api_server();
    let kept = site.alice.ask_namespace(json!({})).await.ok();
    let lost = site.alice.ask_namespace(json!({"namespace": overtaken})).await.ok();
    for request in [&kept, &lost] {
        admin.approve(request).await.ok();
        let waiting = admin
            .until(&format!("/requests/{}", request["id"]), |now| now["error"].is_string())
            .await;
        assert_eq!(waiting["state"], "approved");
        assert_has(&waiting["error"], "cannot be reached");
    }
    admin.until("/clusters/main", |now| now["unreachable"].is_string()).await;

    site.app.kill();
    cluster.plane.resume_api_server().await.unwrap();
    let root = cluster.admin();
    root.run(&format!("create namespace {overtaken}")).await.ok();
    let theirs = root.get(&format!("namespace {overtaken}")).await;
    site.app.resume().await;

    assert_eq!(admin.wait_for(&kept, "applied").await["error"], json!(null));
    assert_has(&admin.wait_for(&lost, "failed").await["error"], "Leasehold did not make it");
    assert_eq!(root.get(&format!("namespace {overtaken}")).await, theirs);
    assert_eq!(
        root.run(&format!("-n {overtaken} get quota,rolebinding,networkpolicy -o name")).await.ok(),
        ""
    );
    site.alice.get(&at(&overtaken)).await.refused(404, "no such namespace");
    assert_includes(
        &site.alice.get("/tenants/search").await.ok(),
        json!({"charged": {"namespaces": "1"}}),
    );
    admin.sees("/clusters/main", json!({"unreachable": null})).await;

    // The same replica rides out a second outage, and its watches resume.
    let name = kept["namespace"].as_str().unwrap();
    cluster.plane.stop_api_server();
    let more = site.alice.ask("quota", name, json!({"quota": {"pods": 3}})).await.ok();
    admin.approve(&more).await.ok();
    cluster.plane.resume_api_server().await.unwrap();
    admin.wait_for(&more, "applied").await;
    root.run(&format!("-n {name} delete limitrange leasehold")).await.ok();
    root.sees(&format!("-n {name} limitrange leasehold"), json!({"kind": "LimitRange"})).await;
}

#[tokio::test]
async fn a_refusal_is_shown_in_the_api_servers_words_and_tried_again() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (unique("refused"), cluster.admin());
    let admission = |kind: &str, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["resourcequotas"]});
    let check = json!({"expression": format!("object.metadata.name != '{name}' && request.namespace != '{name}'"), "message": "No quota today"});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [check]});
    root.create(admission("ValidatingAdmissionPolicy", policy)).await;
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    root.create(admission("ValidatingAdmissionPolicyBinding", binding)).await;
    eventually("the policy is in force", async || {
        let tried = root.run(&format!("-n default create quota {name} --dry-run=server")).await;
        tried.stderr.contains("No quota today").then_some(()).ok_or(tried.stderr)
    })
    .await;

    let request = site.alice.ask_namespace(json!({"namespace": name})).await.ok();
    site.app.admin.approve(&request).await.ok();
    assert_has(
        &site.alice.wait_for(&request, "failed").await["error"],
        "denied request: No quota today",
    );
    assert_has(
        &site.alice.sees(&at(&name), json!({"state": "failed"})).await["error"],
        "No quota today",
    );
    assert!(
        !cluster.user("alice", &[]).can(&format!("create pods -n {name}")).await,
        "access comes after the quota"
    );

    root.run(&format!("delete validatingadmissionpolicy,validatingadmissionpolicybinding {name}"))
        .await
        .ok();
    site.alice.wait_for(&request, "applied").await;
    site.alice.sees(&at(&name), json!({"state": "ready", "error": null})).await;
}

#[tokio::test]
async fn a_namespace_made_just_before_a_crash_is_known_by_its_stamp() {
    let (mut site, cluster) = Site::start().await;
    let name = site.namespace("stamped").await;
    let what = format!("namespace {name}");
    let made = cluster.admin().get(&what).await;
    site.app.kill();
    let unrecorded =
        "update namespaces set uids = '{}', applied_revision = 0, synced_generation = 0";
    sqlx::query(unrecorded).execute(&mut site.app.database().await).await.unwrap();

    site.app.resume().await;
    site.alice.sees(&at(&name), json!({"state": "ready", "applied_revision": 1})).await;
    assert_eq!(cluster.admin().get(&what).await["metadata"]["uid"], made["metadata"]["uid"]);
}

#[tokio::test]
async fn a_namespace_that_is_deleted_by_hand_is_made_again() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("remade").await;
    let what = format!("namespace {name}");
    let first = cluster.admin().get(&what).await["metadata"]["uid"].take();
    cluster.admin().run(&format!("delete {what} --wait=false")).await.ok();

    eventually("there is a new one", async || {
        let uid = cluster.admin().get(&what).await["metadata"]["uid"].clone();
        (uid.is_string() && uid != first).then_some(()).ok_or(uid.to_string())
    })
    .await;
    site.alice.sees(&at(&name), json!({"state": "ready"})).await;
    cluster.user("alice", &[]).gains(&format!("create pods -n {name}")).await;
}
