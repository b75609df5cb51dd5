//! A right that is past its end and still on the cluster is called overdue, for as long as it is.

use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::{
    Cluster, NEW, Pages, Site, TestApp, assert_has, assert_includes, at, eventually, relay::Relay,
    subject,
};

const OVERDUE: &str = "/access/overdue";

/// Grants bob `edit` and lifts a guardrail for an hour each, and waits until the binding is seen.
async fn grant_and_lift(site: &Site, name: &str) -> Value {
    let edit = json!({"subject": subject("bob"), "role": "edit", "expires_in": "1h"});
    let grant = site.change("access", name, edit).await;
    let lift = json!({"guardrail": "no-node-ports", "expires_in": "1h"});
    site.change("exception", name, lift).await;
    eventually("the binding is recorded", async || {
        let sql = "select from seen_bindings where namespace = $1 and name like '%bob%'";
        let found = sqlx::query(sql).bind(name).fetch_one(&mut site.app.database().await).await;
        found.map_err(|error| error.to_string())
    })
    .await;
    grant
}

fn both_rights(name: &str) -> Value {
    json!({"items": [
        {"namespace": name, "subject": subject("bob"), "role": "edit", "guardrail": null},
        {"namespace": name, "subject": null, "role": null, "guardrail": "no-node-ports"},
    ]})
}

#[tokio::test]
async fn what_the_cluster_has_not_taken_is_overdue_and_never_foreign() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let relay = Relay::to(cluster).await;
    let site = app.with_tenants_through(&relay.account).await;
    let name = site.namespace("overdue").await;
    let grant = grant_and_lift(&site, &name).await;
    assert_eq!(site.app.admin.items(OVERDUE).await, Vec::<Value>::new());

    relay.hold_all();
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    site.alice.delete(&format!("{}/exceptions/no-node-ports", at(&name))).await.ok();
    assert_includes(&site.app.admin.get(OVERDUE).await.ok(), both_rights(&name));
    assert_includes(&site.alice.get(OVERDUE).await.ok(), both_rights(&name));
    assert_eq!(site.bob.items(OVERDUE).await, Vec::<Value>::new());

    let review = format!("/access?namespace={name}&user=bob");
    let overdue = json!([{"origin": "request", "role": "edit", "overdue": true}]);
    assert_includes(&json!(site.alice.items(&review).await), overdue.clone());
    let pages = Pages::of(&site.app.url, "admin").await;
    assert_has(pages.get("/").await.texts(".overdue").concat(), "2 rights on main are overdue");
    assert_has(pages.get("/access").await.texts("#overdue").concat(), "no-node-ports");
    assert_eq!(pages.get(&review).await.texts(".badge.overdue"), ["overdue"]);

    eventually("the metric counts them", async || {
        let text = pages.get("/metrics").await.text;
        if text.contains(r#"leasehold_rights_overdue{cluster="main"} 2"#) {
            Ok(())
        } else {
            Err(text)
        }
    })
    .await;

    let during = chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.6fZ");
    relay.release();
    site.app.admin.sees(OVERDUE, json!({"items": []})).await;
    cluster.user("bob", &[]).loses(&format!("create pods -n {name}")).await;
    assert_eq!(pages.get("/").await.texts(".overdue"), Vec::<String>::new());
    assert_includes(&json!(site.alice.items(&format!("{review}&at={during}")).await), overdue);
}

#[tokio::test]
async fn a_freeze_that_the_cluster_has_not_taken_leaves_all_but_view_overdue() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let relay = Relay::to(cluster).await;
    let site = app.with_tenants_through(&relay.account).await;
    let name = site.namespace("unfrozen").await;
    site.change("access", &name, json!({"subject": subject("dana"), "role": "view"})).await;
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]});
    site.change("permission", &name, json!({"subject": subject("bob"), "rules": [rule]})).await;
    let release = site.alice.ask("release", &name, json!({})).await.ok();

    relay.hold_all();
    site.app.admin.approve(&release).await.ok();
    let writers = ["alice", "bob", "carol"].map(|name| json!({"subject": subject(name)}));
    assert_includes(&site.app.admin.get(OVERDUE).await.ok(), json!({"items": writers}));

    relay.release();
    site.app.admin.sees(OVERDUE, json!({"items": []})).await;
    cluster.user("carol", &[]).loses(&format!("create pods -n {name}")).await;
}

#[tokio::test]
async fn what_the_clock_has_not_ended_is_overdue() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("unended").await;
    grant_and_lift(&site, &name).await;

    // The clock cannot write a revision while this is held. The ends are moved two hours back.
    let mut holder = site.app.database().await;
    let mut held = holder.begin().await.unwrap();
    leasehold::store::locks::tenants(&mut held, &[&"search".parse().unwrap()]).await.unwrap();
    let age = "
        set session_replication_role = replica;
        update revisions set spec = jsonb_set(
            jsonb_set(spec, '{grants,-1,ends_at}', to_jsonb(now() - interval '61 minutes')),
            '{guarding,exceptions,0,ends_at}', to_jsonb(now() - interval '60 minutes'))
        where number = 3;
        set session_replication_role = origin;
        update namespaces set due_at = now() - interval '61 minutes'";
    sqlx::raw_sql(age).execute(&mut site.app.database().await).await.unwrap();

    assert_includes(&site.app.admin.get(OVERDUE).await.ok(), both_rights(&name));
    let held_by_bob = site.alice.items(&format!("/access?namespace={name}&user=bob")).await;
    assert_includes(&json!(held_by_bob), json!([{"binding": null, "overdue": true}]));
    let held_by_alice = site.alice.items(&format!("/access?namespace={name}&user=alice")).await;
    assert_includes(&json!(held_by_alice), json!([{"overdue": false}]));

    held.rollback().await.unwrap();
    site.app.admin.sees(OVERDUE, json!({"items": []})).await;
    cluster.user("bob", &[]).loses(&format!("create pods -n {name}")).await;
}
