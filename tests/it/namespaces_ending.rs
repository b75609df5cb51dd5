//! End dates, freezing, release, and the ways back.

use serde_json::{Value, json};

use crate::support::{
    ABSENT, NEW, OLD, Site, assert_has, assert_includes, at, eventually, subject,
    workloads::{claim, pod},
};

#[tokio::test]
async fn at_its_end_a_namespace_freezes_and_waits_for_a_person() {
    let (site, cluster) = Site::start().await;
    let admin = &site.app.admin;
    admin.put("/workflows/easy", json!({"match": {"kinds": ["release"]}, "stages": []})).await.ok();
    let name = site.namespace_with(json!({"expires_in": "2s"})).await;
    site.alice
        .sees(&at(&name), json!({"state": "frozen", "ended": true, "deletes_at": null}))
        .await;
    let (alice, write) = (cluster.user("alice", &[]), format!("create pods -n {name}"));
    alice.loses(&write).await;
    assert!(alice.can(&format!("list pods -n {name}")).await);

    let release = admin
        .finds("/requests?waiting=me", json!({"kind": "release", "author": "leasehold"}))
        .await;
    let more = json!({"subject": subject("alice"), "role": "edit"});
    site.alice.ask("access", &name, more).await.refused(409, "is frozen");
    site.alice
        .post(&format!("{}/restore", at(&name)), json!({}))
        .await
        .refused(409, "extend request");
    site.change("extend", &name, json!({"expires_in": "30d"})).await;
    assert!(alice.can(&write).await);
    assert_eq!(admin.reread(&release).await["state"], "withdrawn");
    assert_includes(
        &site.alice.get(&at(&name)).await.ok(),
        json!({"state": "ready", "ended": false}),
    );
}

#[tokio::test]
async fn owners_are_reminded_before_the_end() {
    let (site, _) = Site::start().await;
    let name = site.namespace_with(json!({"expires_in": "1d 2s"})).await;
    let reminder: String = eventually("a reminder is queued", async || {
        let select = sqlx::query_scalar("select title from notices where title like '% ends on %'");
        select.fetch_one(&mut site.app.database().await).await.map_err(|error| error.to_string())
    })
    .await;
    assert_has(reminder, &name);
    assert_includes(
        &site.alice.get(&at(&name)).await.ok(),
        json!({"state": "ready", "revision": 1}),
    );
}

#[tokio::test]
async fn a_released_namespace_is_frozen_for_every_binding_and_is_restored_with_its_data() {
    freeze_and_restore(NEW).await;
}

#[tokio::test]
async fn freezing_and_restoring_work_on_the_oldest_kubernetes_too() {
    freeze_and_restore(OLD).await;
}

async fn freeze_and_restore(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let (name, root) = (site.namespace("restored").await, cluster.admin());
    let (alice, friend) = (cluster.user("alice", &[]), cluster.user("friend", &[]));
    alice.create(pod(&name, "db", json!({}))).await;
    alice.create(claim(&name, "data", "1Gi")).await;
    site.lift(&name, "own-service-accounts").await;
    for line in [
        "create configmap notes --from-literal=a=b",
        "create rolebinding spare --clusterrole=admin --user=alice",
        "create role writer --verb=create --resource=pods",
        "create rolebinding friend --role=writer --user=friend",
    ] {
        alice.run(&format!("-n {name} {line}")).await.ok();
    }
    let data = async || {
        root.run(&format!("-n {name} get pod/db pvc/data cm/notes -o jsonpath={{..uid}}"))
            .await
            .ok()
    };
    let (before, write) = (data().await, format!("create pods -n {name}"));

    site.carol.ask("release", &name, json!({})).await.refused(403, "Only an owner");
    let release = site.change("release", &name, json!({})).await;
    assert_includes(
        &release["survey"]["contents"],
        json!({"Pod": ["db"], "PersistentVolumeClaim": ["data"]}),
    );
    assert_eq!(site.alice.get(&at(&name)).await.ok()["state"], "frozen");
    assert_eq!([alice.can(&write).await, friend.can(&write).await], [false, false]);
    root.run(&format!("-n {name} create rolebinding late --clusterrole=edit --user=alice"))
        .await
        .ok();
    root.sees(&format!("-n {name} rolebinding late"), json!({"subjects": ABSENT})).await;
    let token = json!({"service_account": "default"});
    site.alice.post(&format!("{}/tokens", at(&name)), token).await.refused(409, "frozen");

    site.alice.post(&format!("{}/restore", at(&name)), json!({})).await.ok();
    site.alice.sees(&at(&name), json!({"state": "ready", "deletes_at": null})).await;
    assert_eq!([alice.can(&write).await, friend.can(&write).await], [true, true]);
    assert_eq!(data().await, before);
}

#[tokio::test]
async fn a_binding_named_like_one_of_leaseholds_is_frozen_too() {
    let (site, cluster) = Site::start().await;
    let (name, alice) = (site.namespace("lookalike").await, cluster.user("alice", &[]));
    site.lift(&name, "own-service-accounts").await;
    let release = site.alice.ask("release", &name, json!({})).await.ok();
    let changes = release["changes"].as_array().unwrap();
    let taken =
        changes.iter().find(|change| change["action"] == "add").unwrap()["name"].as_str().unwrap();
    alice
        .run(&format!("-n {name} create rolebinding {taken} --clusterrole=admin --user=alice"))
        .await
        .ok();

    site.app.admin.approve(&release).await.ok();
    assert_has(&site.alice.wait_for(&release, "failed").await["error"], &format!("{taken} exists"));
    alice.loses(&format!("create pods -n {name}")).await;
}

#[tokio::test]
async fn after_its_grace_it_is_deleted_and_stays_visible_while_something_blocks_that() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("stuck").await, cluster.admin());
    let metadata = json!({"name": "held", "namespace": name, "finalizers": ["example.com/backup"]});
    root.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;
    site.app.admin.put("/settings", json!({"release_grace": "1s"})).await.ok();
    site.change("release", &name, json!({})).await;

    let stuck = site
        .alice
        .until(&at(&name), |now| now["error"].to_string().contains("example.com/backup"))
        .await;
    assert_eq!(stuck["state"], "deleting");
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"]["namespaces"], "1");
    site.alice
        .post(&format!("{}/restore", at(&name)), json!({}))
        .await
        .refused(409, "being deleted");

    let unblock = json!({"metadata": {"finalizers": null}});
    root.run(&format!("-n {name} patch configmap held --type=merge -p {unblock}")).await.ok();
    site.alice.sees(&at(&name), json!({"status": 404})).await;
    assert_eq!(root.get(&format!("namespace {name}")).await, Value::Null);
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"], json!({}));
    site.app
        .grant(&site.bob.ask_namespace(json!({"tenant": "payments", "namespace": name})).await.ok())
        .await;
    assert_eq!(site.bob.get(&at(&name)).await.ok()["revision"], 1);
}

#[tokio::test]
async fn a_protected_namespace_cannot_be_released_even_by_a_request_that_was_waiting() {
    let (site, _) = Site::start().await;
    let name = site.namespace("protected").await;
    let protect = async |on: bool| {
        site.alice.put(&format!("{}/protection", at(&name)), json!({"protected": on})).await
    };
    let waiting = site.alice.ask("release", &name, json!({})).await.ok();
    protect(true).await.ok();
    site.app.admin.approve(&waiting).await.refused(409, "protected from release");
    site.alice.ask("release", &name, json!({})).await.refused(409, "protected from release");
    protect(false).await.ok();
    site.app.grant(&waiting).await;
}

#[tokio::test]
async fn a_namespace_that_is_let_go_stays_on_the_cluster_and_can_be_adopted_again() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("free").await, cluster.admin());
    root.create(pod(&name, "db", json!({}))).await;
    site.change("release", &name, json!({"keep": true})).await;

    site.alice.get(&at(&name)).await.refused(404, "no such namespace");
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"], json!({}));
    let live = root.get(&format!("namespace {name}")).await;
    assert_eq!(live["status"]["phase"], "Active");
    assert!(
        !json!([live["metadata"]["labels"], live["metadata"]["annotations"]])
            .to_string()
            .contains("leasehold.dev")
    );
    assert!(!cluster.user("alice", &[]).can(&format!("list pods -n {name}")).await);

    let dana = site.app.user("dana", json!({"admin": true})).await;
    let again =
        site.app.grant(&dana.ask("adopt", &name, json!({"profile": "small"})).await.ok()).await;
    assert_includes(
        &again["survey"]["contents"],
        json!({"Pod": ["db"], "ResourceQuota": ["leasehold"]}),
    );
    site.change("rollout", &name, json!({"controls": ["quota", "network", "access"]})).await;
}
