//! Replicas share the clusters out, and a cluster that none leads says so.

use leasehold::sandbox::scratch_dir;
use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::Executor;

use crate::support::{Api, Cluster, NEW, OLD, Pages, Site, TestApp, assert_has, eventually};

/// Waits until the replicas lead so many clusters each. Each has its locks on one connection.
async fn lead(app: &TestApp, wanted: &[i64]) {
    let sql = "select count(*) from held_locks where class = 3 group by pid order by 1";
    eventually(&format!("the shares are {wanted:?}"), async || {
        let shares: Vec<i64> =
            sqlx::query_scalar(sql).fetch_all(&mut app.database().await).await.unwrap();
        if shares == wanted { Ok(()) } else { Err(format!("{shares:?}")) }
    })
    .await;
}

#[tokio::test]
async fn clusters_are_shared_out_again_when_a_replica_comes_or_goes() {
    let (mut site, cluster) = Site::on(OLD).await;
    for name in ["east", "north", "west"] {
        let registration = json!({"name": name, "kubeconfig": cluster.account});
        site.app.admin.post("/clusters", registration).await.ok();
    }
    lead(&site.app, &[4]).await;

    let second = site.app.replica().await;
    lead(&second, &[2, 2]).await;
    // The first are given up first, so each replica leads one of these.
    for name in ["east", "west"] {
        site.namespace_with(json!({"cluster": name})).await;
    }

    site.app.kill();
    lead(&second, &[4]).await;
    let alice = Api::new(&second.url, &site.alice.token);
    second.grant(&alice.ask_namespace(json!({"cluster": "west"})).await.ok()).await;
}

#[tokio::test]
async fn a_cluster_that_no_replica_can_lead_says_so_until_one_can() {
    let (mut site, cluster) = Site::start().await;
    let file = scratch_dir("kubeconfig").unwrap().join("config");
    std::fs::write(&file, &cluster.account).unwrap();
    let config = leasehold::domain::yaml::read(&cluster.account).unwrap().remove(0);
    let without_file = site.app.replica().await;
    site.app.kill();
    site.app.set("LEASEHOLD_KUBECONFIG", file.to_str().unwrap());
    site.app.resume().await;
    let context = json!({"context": config["current-context"]});
    site.app.admin.patch("/clusters/main", context).await.ok();
    site.namespace("led").await;
    let request = site.alice.ask_namespace(json!({})).await.ok();

    site.app.kill();
    let admin = &without_file.admin;
    admin.approve(&request).await.ok();
    admin.sees("/clusters/main", json!({"led": false, "unreachable": null})).await;
    admin.finds("/fleet", json!({"led": false})).await;
    let path = format!("/requests/{}", request["id"]);
    let waiting = admin.until(&path, |now| now["error"].is_string()).await;
    assert_has(&waiting["error"], "No replica of Leasehold is reconciling main");
    let pages = Pages::of(&without_file.url, "admin").await;
    for page in ["/clusters", "/clusters/main", &path] {
        eventually(page, async || {
            let text = pages.get(page).await.text;
            if text.contains("No replica of Leasehold is reconciling") { Ok(()) } else { Err(text) }
        })
        .await;
    }
    without_file.logs("started without LEASEHOLD_KUBECONFIG").await;

    site.app.resume().await;
    admin.wait_for(&request, "applied").await;
    admin.sees("/clusters/main", json!({"led": true})).await;
}

#[tokio::test]
async fn the_transactions_of_a_frozen_replica_are_ended_with_its_session() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let site = app.with_tenants(cluster).await;
    let second = site.app.replica().await;
    let request = site.alice.ask_namespace(json!({})).await.ok();
    let mut blocker = second.database().await;
    let count = async |sql: &'static str| -> i64 {
        sqlx::query_scalar(sql).fetch_one(&mut second.database().await).await.unwrap()
    };
    let tenant_locks = async |wanted: i64| {
        let sql = "select count(*) from held_locks where class = 2";
        let is_so = async || (count(sql).await == wanted).then_some(()).ok_or(String::new());
        eventually(&format!("{wanted} tenants are locked"), is_so).await;
    };

    // The approval takes its tenant's lock, and then waits for the table.
    blocker.execute("begin; lock table revisions").await.unwrap();
    tokio::select! {
        reply = site.app.admin.approve(&request) => panic!("it did not wait: {}", reply.text),
        () = async {
            tenant_locks(1).await;
            site.app.signal(Signal::SIGSTOP);
        } => {}
    }
    // A statement that times out in a transaction frees its locks too, but leaves its connection.
    let sessions = "select count(distinct key) from held_locks where class = 31";
    let one_is_left = async || (count(sessions).await == 1).then_some(()).ok_or(String::new());
    eventually("only the second replica has connections", one_is_left).await;
    tenant_locks(0).await;

    blocker.execute("rollback").await.unwrap();
    second.grant(&request).await;
}
