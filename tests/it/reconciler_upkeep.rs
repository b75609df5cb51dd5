//! The cluster is kept as the bundle says, and nothing else on it is touched.

use serde_json::{Value, json};

use crate::support::{ABSENT, NEW, OLD, Site, assert_includes, at, eventually, subject, unique};

#[tokio::test]
async fn a_managed_object_that_is_deleted_or_altered_comes_back() {
    drift_is_undone(NEW).await;
}

#[tokio::test]
async fn it_comes_back_on_the_oldest_kubernetes_too() {
    drift_is_undone(OLD).await;
}

async fn drift_is_undone(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let (name, root) = (site.namespace("drift").await, cluster.admin());
    let specs = async || {
        let found =
            root.get(&format!("-n {name} quota,limitrange,networkpolicy,rolebinding")).await;
        let part = |item: &Value, name: &str| item.get(name).cloned().unwrap_or(ABSENT.into());
        let spec =
            |item: &Value| json!({"spec": part(item, "spec"), "subjects": part(item, "subjects")});
        json!({"items": found["items"].as_array().unwrap().iter().map(spec).collect::<Value>()})
    };
    let intact = specs().await;
    let all = format!("-n {name} quota,limitrange,networkpolicy,rolebinding");

    root.run(&format!("delete {all} --all --wait=false")).await.ok();
    root.sees(&all, intact.clone()).await;

    for (object, path, value) in [
        ("quota leasehold", "/spec/hard/requests.cpu", json!("100")),
        (
            "networkpolicy leasehold-isolation",
            "/spec/ingress/0/from/0/namespaceSelector",
            json!({}),
        ),
        (
            "networkpolicy leasehold-isolation",
            "/spec/podSelector/matchLabels",
            json!({"app": "none"}),
        ),
    ] {
        let before = root.get(&format!("-n {name} {object}")).await["spec"].take();
        let patch = json!([{"op": "add", "path": path, "value": value}]);
        root.run(&format!("-n {name} patch {object} --type=json -p {patch}")).await.ok();
        eventually(&format!("{path} is put back"), async || {
            let now = root.get(&format!("-n {name} {object}")).await["spec"].take();
            if now == before { Ok(()) } else { Err(now.to_string()) }
        })
        .await;
    }

    let level = "pod-security.kubernetes.io/enforce";
    root.run(&format!("label namespace {name} --overwrite {level}=privileged theirs=kept"))
        .await
        .ok();
    root.sees(
        &format!("namespace {name}"),
        json!({"metadata": {"labels": {level: "baseline", "theirs": "kept"}}}),
    )
    .await;
    site.alice.sees(&at(&name), json!({"state": "ready", "revision": 1})).await;
}

#[tokio::test]
async fn what_was_deleted_while_leasehold_was_down_comes_back() {
    let (mut site, cluster) = Site::start().await;
    let name = site.namespace("missed").await;
    site.app.kill();
    cluster.admin().run(&format!("-n {name} delete limitrange leasehold")).await.ok();
    site.app.resume().await;
    cluster
        .admin()
        .sees(&format!("-n {name} limitrange leasehold"), json!({"kind": "LimitRange"}))
        .await;
}

#[tokio::test]
async fn what_leaves_the_bundle_leaves_the_cluster_and_what_others_made_stays() {
    pruning(NEW).await;
}

#[tokio::test]
async fn it_leaves_the_oldest_kubernetes_too() {
    pruning(OLD).await;
}

async fn pruning(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let (admin, root) = (&site.app.admin, cluster.admin());
    admin.patch("/clusters/main", json!({"platform_namespaces": ["ingress"]})).await.ok();
    admin
        .put("/profiles/walled", json!({"labels": {"walls": "high"}, "quota": {"services": 2}}))
        .await
        .ok();
    let name = site.namespace_with(json!({"profile": "walled"})).await;
    let policies = |names: &[&str]| {
        names.iter().map(|name| json!({"metadata": {"name": name}})).collect::<Value>()
    };
    let found = root.get(&format!("-n {name} networkpolicy")).await;
    assert_includes(&found["items"], policies(&["leasehold-isolation", "leasehold-platform"]));

    let metadata = json!({"name": "own", "namespace": name, "labels": {"app.kubernetes.io/managed-by": "leasehold"}});
    let own = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": {"podSelector": {}}});
    site.lift(&name, "protect-managed-objects").await;
    cluster.user("alice", &[]).create(own).await;
    admin.put("/profiles/walled", json!({"network": "open"})).await.ok();
    site.change("rollout", &name, json!({})).await;

    assert_includes(
        &root.get(&format!("-n {name} networkpolicy")).await["items"],
        policies(&["own"]),
    );
    assert!(root.get(&format!("namespace {name}")).await["metadata"]["labels"]["walls"].is_null());
    assert!(
        root.get(&format!("-n {name} quota leasehold")).await["spec"]["hard"]["services"].is_null()
    );
}

#[tokio::test]
async fn names_and_label_values_hold_at_63_characters() {
    let (site, cluster) = Site::start().await;
    let (tenant, name, user) =
        ("t".repeat(63), unique(&"n".repeat(56)), format!("{}@example.com", "U".repeat(116)));
    site.app.admin.post("/tenants", json!({"name": tenant, "owners": ["alice"]})).await.ok();
    site.change("namespace", &name, json!({"tenant": tenant, "profile": "small"})).await;
    site.change(
        "access",
        &name,
        json!({"tenant": tenant, "subject": subject(&user), "role": "view"}),
    )
    .await;

    let live = cluster.admin().get(&format!("namespace {name}")).await;
    assert_includes(
        &live["metadata"],
        json!({"labels": {"leasehold.dev/tenant": tenant}, "ownerReferences": ABSENT}),
    );
    assert!(cluster.admin().can(&format!("list pods -n {name} --as {user}")).await);
}

#[tokio::test]
async fn a_new_installation_leaves_the_old_ones_namespaces_alone() {
    let (old, cluster) = Site::start().await;
    let name = old.namespace("orphan").await;
    drop(old);
    let objects = format!("-n {name} limitrange,networkpolicy,rolebinding");
    let before = cluster.admin().get(&objects).await;

    let (new, _) = Site::start().await;
    new.namespace("fresh").await;
    new.alice.ask_namespace(json!({"namespace": name})).await.refused_at(
        409,
        "namespace",
        "ask an admin to adopt it",
    );
    assert_eq!(cluster.admin().get(&objects).await, before);
    assert_eq!(
        cluster.admin().get(&format!("namespace {name}")).await["status"]["phase"],
        "Active"
    );
}
