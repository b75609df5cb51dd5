//! Nothing delays a revocation: no other tenant's lock, no backlog, and no silent connection.

use serde_json::json;
use sqlx::Executor;

use crate::support::{Cluster, NEW, Site, TestApp, at, eventually, relay::Relay, subject, unique};

#[tokio::test]
async fn a_grant_ends_while_another_tenant_is_locked_with_something_due() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("timed").await;
    let theirs = json!({"tenant": "payments", "profile": "small"});
    site.app.grant(&site.bob.ask("namespace", &unique("locked"), theirs).await.ok()).await;
    let mut db = site.app.database().await;
    db.execute("select pg_advisory_lock(2, hashtext('payments'))").await.unwrap();
    let due = "update namespaces set due_at = now() - interval '1 hour' where tenant = 'payments'";
    db.execute(due).await.unwrap();

    let fields = json!({"subject": subject("bob"), "role": "edit", "expires_in": "2s"});
    site.change("access", &name, fields).await;
    site.alice.finds("/audit?action=grant.ended", json!({"before": {"role": "edit"}})).await;
    cluster.user("bob", &[]).loses(&format!("get configmaps -n {name}")).await;
    site.app.logs("a turn failed").await;
}

#[tokio::test]
async fn a_grant_ends_while_other_passes_hold_every_place_and_connection() {
    let (site, cluster) = Site::start().await;
    site.set_budget(json!({})).await;
    let name = site.namespace("timed").await;
    let mut backlog = Vec::new();
    for _ in 0..17 {
        backlog.push(site.alice.ask_namespace(json!({})).await.ok());
    }
    let role = json!({"subject": subject("bob"), "role": "edit"});
    let grant = site.change("access", &name, role).await;
    let bob = cluster.user("bob", &[]);
    let reading = format!("get configmaps -n {name}");
    bob.gains(&reading).await;

    // The first pass over a namespace then waits at its end, for as long as the test holds the lock.
    let stall = "
        create function stall() returns trigger language plpgsql
            as 'begin perform pg_advisory_xact_lock_shared(99, 0); return new; end';
        create trigger stall before update of synced_generation on namespaces
            for each row when (old.applied_revision = 0) execute function stall();
        select pg_advisory_lock(99, 0)";
    let mut db = site.app.database().await;
    db.execute(stall).await.unwrap();
    for request in &backlog {
        site.app.admin.approve(request).await.ok();
    }

    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    bob.loses(&reading).await;
    assert_eq!(site.app.admin.reread(&backlog[0]).await["state"], "approved");

    db.execute("select pg_advisory_unlock(99, 0)").await.unwrap();
    for request in &backlog {
        site.app.admin.wait_for(request, "applied").await;
    }
}

#[tokio::test]
async fn connections_to_a_cluster_that_have_fallen_silent_are_replaced() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let to_cluster = Relay::to(cluster).await;
    let site = app.with_tenants_through(&to_cluster.account).await;
    let name = site.namespace("silent").await;
    let fields = json!({"subject": subject("bob"), "role": "edit", "expires_in": "2s"});
    let bob = cluster.user("bob", &[]);

    // A revocation that finds no idle connection opens a new one, and meets no silence.
    eventually("a revocation has met the silence", async || {
        site.change("access", &name, fields.clone()).await;
        to_cluster.hold_those_that_are_open();
        bob.loses(&format!("get configmaps -n {name}")).await;
        let log = site.app.log();
        if log.contains("its connections fell silent") { Ok(()) } else { Err(log) }
    })
    .await;
}
