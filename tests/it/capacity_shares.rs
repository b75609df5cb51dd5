//! Each caller and tenant has a share of a replica, and past it hears 429 and when to try again.

use futures::{StreamExt, stream, stream::FuturesUnordered};
use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::{
    Api, Pages, Site, TestApp,
    api::Reply,
    assert_has, eventually,
    floods::{Sender, assert_probes_answer},
    subject,
    terminal::Terminal,
};

/// Reading denials hangs for as long as this transaction lasts.
const HOLD_DENIALS: &str = "lock table denials in access exclusive mode";

#[track_caller]
fn assert_retry_after(reply: &Reply) {
    let seconds: u64 = reply.headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1..=60).contains(&seconds), "{seconds}");
}

/// Calls until it is refused.
async fn spend(call: impl AsyncFn() -> Reply) -> Reply {
    eventually("the share is spent", async || match call().await {
        reply if reply.status == 429 => Ok(reply),
        reply => Err(reply.status.to_string()),
    })
    .await
}

/// alice and carol of one tenant, and bob of none.
async fn people(app: &TestApp) -> [Api; 3] {
    let alice = app.user("alice", json!({})).await;
    let carol = app.user("carol", json!({})).await;
    let bob = app.user("bob", json!({})).await;
    let tenant = json!({"name": "search", "owners": ["alice"], "members": ["carol"]});
    app.admin.post("/tenants", tenant).await.ok();
    [alice, carol, bob]
}

#[tokio::test]
async fn one_caller_cannot_take_the_connections_to_postgres_from_the_others() {
    let app = TestApp::start().await;
    let [alice, _, bob] = people(&app).await;
    let mut db = app.database().await;
    let mut lock = db.begin().await.unwrap();
    sqlx::query(HOLD_DENIALS).execute(&mut *lock).await.unwrap();

    // Six run, and fifty wait.
    let mut calls: FuturesUnordered<_> = (0..64).map(|_| alice.get("/denials")).collect();
    for _ in 56..64 {
        let reply = calls.next().await.unwrap();
        assert_retry_after(&reply);
        reply.refused(429, "past the share of calls at once for one caller");
    }
    bob.get("/requests").await.ok();
    assert_probes_answer(&app).await;
    lock.rollback().await.unwrap();
    while let Some(reply) = calls.next().await {
        reply.ok();
    }
}

#[tokio::test]
async fn the_people_of_a_tenant_have_a_share_together() {
    let app = TestApp::start().await;
    let [alice, carol, bob] = people(&app).await;
    let limits = json!({"calls_at_once": 2, "tenant_calls_at_once": 3, "calls_waiting": 0});
    app.admin.put("/limits", limits).await.ok();
    let mut db = app.database().await;
    let mut lock = db.begin().await.unwrap();
    sqlx::query(HOLD_DENIALS).execute(&mut *lock).await.unwrap();

    let callers = [&alice, &alice, &carol, &carol];
    let mut calls: FuturesUnordered<_> = callers.iter().map(|it| it.get("/denials")).collect();
    assert_eq!(calls.next().await.unwrap().status, 429);
    let (hers, his) = tokio::join!(alice.get("/me"), carol.get("/me"));
    assert_has(hers.text + &his.text, "calls at once for one tenant");
    bob.get("/requests").await.ok();
    lock.rollback().await.unwrap();
    while let Some(reply) = calls.next().await {
        reply.ok();
    }
}

#[tokio::test]
async fn a_rate_that_an_admin_sets_holds_on_every_replica_and_the_client_waits_for_it() {
    let app = TestApp::start().await;
    let [alice, _, bob] = people(&app).await;
    let replica = app.replica().await;
    let terminal = Terminal::of(&replica.url, "alice").await;
    let pages = Pages::of(&replica.url, "alice").await;
    let admin = Pages::of(&app.url, "admin").await;
    admin.post("/settings/limits", "calls_at_once=0").await.alerts(422, "from 1 to 64");
    let form = "calls_per_minute=20&stranger_calls_per_minute=10";
    assert_eq!(admin.post("/settings/limits", form).await.status, 303);
    app.admin.put("/settings", json!({})).await.ok();
    assert_eq!(bob.get("/limits").await.ok()["calls_per_minute"], 20);
    assert_eq!(app.admin.items("/audit?action=limits.changed").await.len(), 1);

    let alice = Api::new(&replica.url, &alice.token);
    let refusal = spend(async || alice.get("/me").await).await;
    assert_retry_after(&refusal);
    refusal.refused(429, "past the share of 20 calls a minute for one caller");
    assert_has(terminal.run("list tenants").await.ok(), "search");
    let page = spend(async || pages.get("/").await).await;
    assert_retry_after(&page);
    page.alerts(429, "20 calls a minute for one caller");

    for _ in 0..40 {
        app.admin.get("/me").await.ok();
    }

    let guesser = Api::new(&replica.url, "lh_unknown");
    let refusal = spend(async || guesser.get("/me").await).await;
    refusal.refused(429, "10 calls a minute for one address");
    assert_eq!(Sender::stranger(&replica).call("GET", "/healthz", "").await.status, 200);
    Api::new(&replica.url, &bob.token).get("/me").await.ok();
}

#[tokio::test]
async fn a_pipeline_of_sixteen_calls_at_a_time_meets_no_limit() {
    let (site, _) = Site::start().await;
    let namespace = site.namespace("busy").await;
    let ask = async |number| {
        let fields = json!({"subject": subject(&format!("dev-{number}")), "role": "view"});
        site.alice.ask("access", &namespace, fields).await.ok()
    };
    let requests: Vec<Value> = stream::iter(0..32).map(ask).buffered(16).collect().await;
    let approve = async |request| drop(site.app.admin.approve(request).await.ok());
    stream::iter(&requests).for_each_concurrent(16, approve).await;
    let poll = async |_| drop(site.alice.get("/me").await.ok());
    stream::iter(0..500).for_each_concurrent(16, poll).await;
}
