//! A request says how long its effect lasts, and that it has ended once the cluster has that.

use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, Site, TestApp, assert_has, assert_includes, at, eventually, relay::Relay, subject,
};

fn page(request: &Value) -> String {
    format!("/requests/{}", request["id"])
}

fn ended(cause: &str) -> Value {
    json!({"ending": {"state": "ended", "cause": cause}})
}

#[tokio::test]
async fn a_revoked_grant_is_ending_until_the_cluster_has_it_and_is_never_foreign() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let relay = Relay::to(cluster).await;
    let site = app.with_tenants_through(&relay.account).await;
    let name = site.namespace("revoked").await;
    let grant =
        site.change("access", &name, json!({"subject": subject("bob"), "role": "edit"})).await;
    assert_includes(&grant, json!({"ending": null}));
    eventually("the binding is recorded", async || {
        let sql = "select from seen_bindings where namespace = $1 and name like '%bob%'";
        let found = sqlx::query(sql).bind(&name).fetch_one(&mut site.app.database().await).await;
        found.map_err(|error| error.to_string())
    })
    .await;

    relay.hold_all();
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    let ending = json!({"state": "ending", "cause": "Revoked edit from bob"});
    assert_includes(&site.alice.reread(&grant).await["ending"], ending);
    let review = format!("/access?namespace={name}&user=bob");
    let held = site.alice.items(&review).await;
    assert_includes(&json!(held), json!([{"origin": "request", "role": "edit"}]));
    assert!(held[0]["binding"].is_string() && held[0]["ends_at"].is_string(), "{held:?}");

    relay.release();
    site.alice.sees(&page(&grant), ended("Revoked edit from bob")).await;
    cluster.user("bob", &[]).loses(&format!("create pods -n {name}")).await;
    let is_gone = |page: &Value| {
        assert!(!page.to_string().contains("foreign"), "{page}");
        page["items"] == json!([])
    };
    site.alice.until(&review, is_gone).await;
}

#[tokio::test]
async fn a_request_says_what_ended_it() {
    let (site, _) = Site::start().await;
    let alice = &site.alice;
    let created = site.app.grant(&alice.ask_namespace(json!({})).await.ok()).await;
    let name = created["namespace"].as_str().unwrap();
    let view =
        |lasts: &str| json!({"subject": subject("bob"), "role": "view", "expires_in": lasts});
    let expired = site.change("access", name, view("1s")).await;
    alice.sees(&page(&expired), ended("The view grant of bob ended")).await;

    let replaced = site.change("access", name, view("1h")).await;
    let longer = site.change("access", name, view("2h")).await;
    assert_eq!(alice.reread(&replaced).await["ending"]["request"], longer["id"]);
    let lift = json!({"guardrail": "no-node-ports", "expires_in": "1s"});
    let exception = site.change("exception", name, lift).await;
    alice.sees(&page(&exception), ended("The exception from no-node-ports ended")).await;

    let restored = site.change("release", name, json!({})).await;
    alice.post(&format!("{}/restore", at(name)), json!({})).await.ok();
    alice.sees(&page(&restored), ended("Restored: its release is called off")).await;
    for lasting in [&created, &longer] {
        assert_includes(&alice.reread(lasting).await, json!({"ending": null}));
    }

    site.app.admin.put("/settings", json!({"release_grace": "1s"})).await.ok();
    let release = alice.ask("release", name, json!({})).await.ok();
    site.app.admin.approve(&release).await.ok();
    for gone in [&created, &longer, &release] {
        alice.sees(&page(gone), ended("The namespace was deleted")).await;
    }
    alice.sees(&page(&expired), ended("The view grant of bob ended")).await;
}

#[tokio::test]
async fn a_timed_grant_never_hides_one_that_outlasts_it() {
    let (site, _) = Site::start().await;
    let name = site.namespace("outlasted").await;
    let access = |who: &str, role: &str, lasts: Option<&str>| json!({"subject": subject(who), "role": role, "expires_in": lasts});
    let asked_before =
        site.alice.ask("access", &name, access("bob", "edit", Some("20s"))).await.ok();
    let permanent = site.change("access", &name, access("bob", "edit", None)).await;

    let never = format!("with no end, through request {}, so it would never end", permanent["id"]);
    let asked_after = site.alice.ask("access", &name, access("bob", "edit", Some("20s"))).await;
    asked_after.refused_at(422, "expires_in", &never);
    site.app.admin.approve(&asked_before).await.refused(409, &never);

    for (who, warning) in [
        ("bob", "bob already has the role edit here with no end"),
        ("alice", "alice already has the role admin here with no end"),
    ] {
        let request = site.carol.ask("access", &name, access(who, "view", Some("20s"))).await.ok();
        assert_has(&request["warnings"], warning);
    }
}
