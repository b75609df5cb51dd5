//! However many requests are pending, a change does little under its tenant's lock.

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::support::{Site, TestApp, assert_has, assert_includes, eventually, subject};

/// How many other requests one change may rewrite in its own transaction.
const FEW: i64 = 20;

/// Copies a pending request, which is far quicker than making each.
async fn copy(app: &TestApp, request: &Value, count: i32) {
    let sql = "
        insert into requests (tenant, kind, cluster, namespace, author, draft, terms, review, state,
            readers, waiting, barred, created_at, expires_at)
        select tenant, kind, cluster, namespace, author, draft, terms, review, state,
            readers, waiting, barred, created_at, expires_at
        from requests, generate_series(1, $2) where id = $1";
    let copy = sqlx::query(sql).bind(request["id"].as_i64()).bind(count);
    copy.execute(&mut app.database().await).await.unwrap();
}

async fn count(db: &mut PgConnection, sql: &'static str) -> i64 {
    sqlx::query_scalar(sql).fetch_one(db).await.unwrap()
}

async fn reaches(app: &TestApp, sql: &'static str, wanted: i64) {
    eventually(&format!("{sql} gives {wanted}"), async || {
        let found = count(&mut app.database().await, sql).await;
        (found == wanted).then_some(()).ok_or(found.to_string())
    })
    .await;
}

/// The most requests that any one transaction has written a timeline entry for.
async fn largest_transaction(app: &TestApp) -> i64 {
    let sql = "select count(distinct request) from request_events group by xmin::text
        order by 1 desc limit 1";
    count(&mut app.database().await, sql).await
}

fn view_for_bob() -> Value {
    json!({"subject": subject("bob"), "role": "view"})
}

#[tokio::test]
async fn a_transfer_withdraws_a_backlog_in_the_background() {
    let (site, _) = Site::start().await;
    let name = site.namespace("backlog").await;
    let pending = site.carol.ask("access", &name, view_for_bob()).await.ok();
    copy(&site.app, &pending, 59).await;
    let owners = json!({"owners": ["bob", "alice"]});
    site.app.admin.patch("/tenants/payments", owners).await.ok();
    site.change("transfer", &name, json!({"to": "payments"})).await;

    let withdrawn = "select count(*) from request_events where act = 'withdrawn'";
    reaches(&site.app, withdrawn, 60).await;
    assert_eq!(largest_transaction(&site.app).await, FEW + 1);
    let reasons = "select count(distinct comment) from request_events where act = 'withdrawn'";
    assert_eq!(count(&mut site.app.database().await, reasons).await, 1);
}

#[tokio::test]
async fn a_request_whose_withdrawal_is_deferred_cannot_be_approved() {
    let app = TestApp::start().await;
    let request = app.owner().await.ask_for_budget("search", "More").await;
    let defer = "insert into deferred_withdrawals select id, 'It lost its point.' from requests";
    sqlx::raw_sql(defer).execute(&mut app.database().await).await.unwrap();

    app.admin.approve(&request).await.refused(409, "withdrawn");
    assert_has(&app.admin.reread(&request).await["timeline"], "It lost its point.");
}

#[tokio::test]
async fn disabling_an_account_leaves_most_of_a_backlog_to_the_background() {
    let app = TestApp::start().await;
    let alice = app.owner().await;
    let dana = app.user("dana", json!({"admin": true})).await;
    let stage = json!({"name": "Two", "approvers": {"admins": true}, "required": 2});
    app.admin.put("/workflows/two", json!({"match": {}, "stages": [stage]})).await.ok();
    let request = alice.ask_for_budget("search", "More").await;
    dana.approve(&request).await.ok();
    copy(&app, &request, 49).await;

    app.admin.patch("/users/dana", json!({"disabled": true})).await.ok();
    reaches(&app, "select count(*) from requests where review->'approvals' = '[]'", 50).await;
    app.admin.patch("/users/alice", json!({"disabled": true})).await.ok();
    reaches(&app, "select count(*) from requests where state = 'withdrawn'", 50).await;
    assert_eq!(largest_transaction(&app).await, FEW);
}

#[tokio::test]
async fn a_queue_past_its_length_takes_no_more_and_still_drains() {
    let (site, _) = Site::start().await;
    let name = site.namespace("full").await;
    let pending = site.carol.ask("access", &name, view_for_bob()).await.ok();
    copy(&site.app, &pending, 4998).await;
    let more_pods = json!({"quota": {"pods": "21"}});
    let last = site.alice.ask("quota", &name, more_pods.clone()).await.ok();
    let refusal = site.alice.ask("quota", &name, more_pods).await;
    refusal.refused(409, "One namespace has at most 5000 pending requests");
    site.alice.ask_namespace(json!({})).await.ok();

    copy(&site.app, &pending, 10).await;
    site.app.grant(&last).await;
    assert_eq!(largest_transaction(&site.app).await, 1);
}

#[tokio::test]
async fn expired_requests_are_closed_one_to_a_transaction() {
    let app = TestApp::start().await;
    let request = app.owner().await.ask_for_budget("search", "More").await;
    copy(&app, &request, 119).await;
    let age = "update requests set expires_at = now()";
    sqlx::raw_sql(age).execute(&mut app.database().await).await.unwrap();

    reaches(&app, "select count(*) from requests where state = 'expired'", 120).await;
    assert_eq!(largest_transaction(&app).await, 1);
}

#[tokio::test]
async fn the_inbox_works_a_request_out_again_only_when_it_must() {
    let (site, _) = Site::start().await;
    site.set_budget(json!({"namespaces": "1"})).await;
    let first = site.alice.ask_namespace(json!({})).await.ok();
    site.alice.ask_namespace(json!({})).await.ok();
    let inbox = async || json!(site.app.admin.items("/requests?waiting=me").await);
    assert_includes(&inbox().await, json!([{"error": null}, {"error": null}]));

    // Working a request for a namespace out reads the profiles, and would wait for this lock.
    let mut holder = site.app.database().await;
    reaches(&site.app, "select count(*) from stale_requests", 0).await;
    inbox().await;
    let keep_fresh = "update request_checks set checked_at = now() + interval '1 hour'";
    sqlx::raw_sql(keep_fresh).execute(&mut holder).await.unwrap();
    let mut held = holder.begin().await.unwrap();
    sqlx::raw_sql("lock table profiles").execute(&mut *held).await.unwrap();
    let answer = tokio::time::timeout(std::time::Duration::from_secs(90), inbox()).await;
    assert_includes(&answer.unwrap(), json!([{"error": null}, {"error": null}]));
    held.rollback().await.unwrap();

    site.app.admin.approve(&first).await.ok();
    assert_has(&inbox().await[0]["error"], "budget");
}
