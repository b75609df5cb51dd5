//! A write that comes late changes nothing, and what the reconciler does can be watched.

use leasehold::{
    cluster::{Client, kinds},
    domain::clusters::account,
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, NEW, OLD, Pages, Site, TestApp, assert_has, at, eventually, relay::Relay, unique,
};

/// How the audit log spells the end of the path of a list of bindings.
const LIST: &str = r"/rolebindings?\u0026labelSelector";

#[tokio::test]
async fn a_delete_fails_if_the_object_has_changed_since_it_was_read() {
    for version in [NEW, OLD] {
        let cluster = Cluster::shared(version).await;
        let (name, root) = (unique("fenced"), cluster.admin());
        let kubeconfig = cluster.plane.admin_kubeconfig();
        let (client, _) = Client::trusted(Some(&kubeconfig), None).await.unwrap();
        let read = async || client.get(kinds::CLUSTER_ROLE, "", &name).await.unwrap();
        root.run(&format!("create clusterrole {name} --verb=get --resource=pods")).await.ok();
        let stale = read().await.unwrap();
        root.run(&format!("annotate clusterrole {name} revision=later")).await.ok();

        let fault = client.delete(&stale).await.unwrap_err();
        assert_has(&fault, "ResourceVersion");
        client.delete(&read().await.unwrap()).await.unwrap();
        assert_eq!(read().await, None);
    }
}

#[tokio::test]
async fn a_stalled_leader_does_not_freeze_a_namespace_that_was_thawed() {
    // A leader that is stopped during a heartbeat, or in another pass, sends nothing when it wakes.
    // That is right too, but says nothing of the fence.
    for _ in 0..5 {
        if a_late_freeze_changes_nothing().await {
            return;
        }
    }
    panic!("the old leader never began to freeze");
}

/// Returns whether the old leader began to freeze. Either way, the namespace must stay thawed.
async fn a_late_freeze_changes_nothing() -> bool {
    let ((app, to_database), cluster) =
        tokio::join!(TestApp::behind_a_relay(), Cluster::shared(NEW));
    let to_cluster = Relay::to(cluster).await;
    let site = app.with_tenants_through(&to_cluster.account).await;
    let (name, root) = (unique("thawed"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    root.run(&format!("-n {name} create rolebinding own --clusterrole=edit --user=olga"))
        .await
        .ok();
    let dana = site.app.user("dana", json!({"admin": true})).await;
    site.app.grant(&dana.ask("adopt", &name, json!({"profile": "small"})).await.ok()).await;
    let second = site.app.replica().await;
    let alice = Api::new(&second.url, &site.alice.token);
    let release = alice.ask("release", &name, json!({})).await.ok();
    let audit_log = cluster.audit_log_from_now();
    let calls =
        |path: &str| audit_log.lines_with(&format!("/namespaces/{name}{path}")).lines().count();

    // The leader reads the namespace in order to freeze it, and hangs before it has the answer.
    let read = "\",\"verb\":\"get\"";
    let reads = calls(read);
    to_cluster.hold_those_that_are_open();
    second.admin.approve(&release).await.ok();
    let has_asked = async || (calls(read) > reads).then_some(()).ok_or(String::new());
    eventually("the first leader has asked", has_asked).await;
    site.app.signal(Signal::SIGSTOP);
    // Otherwise it would learn that it has lost the lead as soon as it wakes.
    to_database.hold_all();
    second.admin.wait_for(&release, "applied").await;
    alice.post(&format!("{}/restore", at(&name)), json!({})).await.ok();
    alice.sees(&at(&name), json!({"state": "ready", "applied_revision": 3})).await;
    let binding = format!("-n {name} rolebinding own");
    let thawed = root.get(&binding).await;

    let lists = calls(LIST);
    to_cluster.release();
    site.app.signal(Signal::SIGCONT);
    site.app.logs("stopped reconciling").await;
    assert_eq!(root.get(&binding).await, thawed);
    assert_eq!(thawed["subjects"][0]["name"], "olga");
    calls(LIST) > lists
}

#[tokio::test]
async fn a_namespace_that_another_leasehold_stamps_after_the_request_is_not_taken_up() {
    let ((first, cluster), (second, _)) = tokio::join!(Site::start(), Site::start());
    let (name, root) = (unique("contested"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    let ask = async |site: &Site| {
        let dana = site.app.user("dana", json!({"admin": true})).await;
        dana.ask("adopt", &name, json!({"profile": "small"})).await.ok()
    };
    let (early, late) = (ask(&first).await, ask(&second).await);
    first.app.grant(&early).await;
    let stamped = root.get(&format!("namespace {name}")).await;

    second.app.admin.approve(&late).await.ok();
    let failed = second.app.admin.wait_for(&late, "failed").await;
    assert_has(&failed["error"], "is stamped by another Leasehold");
    assert_eq!(root.get(&format!("namespace {name}")).await, stamped);
    second.alice.get(&at(&name)).await.refused(404, "no such namespace");
}

#[tokio::test]
async fn each_pass_is_counted_and_timed() {
    let (site, _) = Site::start().await;
    let name = site.namespace("counted").await;
    site.app.admin.put(&format!("{}/pause", at(&name)), json!({"paused": true})).await.ok();

    let pages = Pages::stranger(&site.app.url).await;
    for series in [
        r#"passes_total{cluster="main",subject="namespace",outcome="done"}"#,
        r#"passes_total{cluster="main",subject="namespace",outcome="waiting"}"#,
        r#"passes_total{cluster="main",subject="guardrails",outcome="done"}"#,
        r#"pass_duration_seconds_count{subject="namespace"}"#,
    ] {
        eventually(series, async || {
            let text = pages.get("/metrics").await.text;
            if text.contains(&format!("leasehold_reconcile_{series} ")) {
                Ok(())
            } else {
                Err(text)
            }
        })
        .await;
    }
}

/// A kind that is added to the bundle's table needs a new right, which no registered cluster has.
#[test]
fn the_first_releases_role_has_every_right_that_leasehold_needs() {
    let released: Value =
        serde_json::from_str(include_str!("../fixtures/first-role.json")).unwrap();
    for (group, resources, verbs) in account::RULES {
        for resource in *resources {
            let allowed = &released[format!("{group}/{resource}")];
            let allowed: Vec<_> = allowed.as_str().unwrap_or_default().split(' ').collect();
            assert!(verbs.iter().all(|verb| allowed.contains(verb)), "{verbs:?} on {resource}");
        }
    }
}
