//! Postgres fails over, stops, freezes or turns read-only, and a background loop gets stuck.

use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::support::{
    Cluster, NEW, Pages, TestApp,
    api::{Reply, http},
    app::shared_postgres,
    assert_has, eventually, subject,
};

/// Waits until a probe or the metrics answer with this status and these words.
async fn reports(app: &TestApp, path: &str, status: u16, words: &str) {
    let client = http().build().unwrap();
    eventually(&format!("{path} says {words:?}"), async || {
        let reply = Reply::to(client.get(format!("{}{path}", app.url))).await;
        if reply.status == status && reply.text.contains(words) { Ok(()) } else { Err(reply.text) }
    })
    .await;
}

async fn recovers(app: &TestApp, tenant: &str) {
    reports(app, "/readyz", 200, "ok").await;
    app.admin.post("/tenants", json!({"name": tenant, "owners": ["admin"]})).await.ok();
}

/// Alters the test's database, and ends its connections so that this takes effect.
async fn alter(app: &TestApp, change: &str) {
    let url = url::Url::parse(&app.database_url).unwrap();
    let name = url.path().trim_start_matches('/');
    let postgres = shared_postgres().await.database("postgres").await.unwrap();
    let mut db = PgConnection::connect(&postgres).await.unwrap();
    db.execute(AssertSqlSafe(format!(r#"alter database "{name}" {change}"#))).await.unwrap();
    let end = "select pg_terminate_backend(pid) from pg_stat_activity where datname = $1";
    sqlx::query(end).bind(name).execute(&mut db).await.unwrap();
}

#[tokio::test]
async fn a_grant_ends_after_every_open_connection_has_fallen_silent() {
    let ((app, to_database), cluster) =
        tokio::join!(TestApp::behind_a_relay(), Cluster::shared(NEW));
    let site = app.with_tenants(cluster).await;
    let name = site.namespace("failover").await;
    let fields = json!({"subject": subject("bob"), "role": "edit", "expires_in": "3s"});
    site.change("access", &name, fields).await;

    to_database.hold_those_that_are_open();
    site.app.logs("it missed a heartbeat").await;
    cluster.user("bob", &[]).loses(&format!("get configmaps -n {name}")).await;
    recovers(&site.app, "later").await;
    site.namespace("later").await;
}

#[tokio::test]
async fn while_postgres_is_frozen_calls_get_503_and_the_probes_say_why() {
    let (app, to_database) = TestApp::behind_a_relay().await;
    let pages = Pages::of(&app.url, "admin").await;

    to_database.hold_all();
    app.admin.get("/tenants").await.refused(503, "database does not answer");
    reports(&app, "/readyz", 503, "Postgres does not answer").await;
    pages.get("/tenants").await.alerts(503, "database does not answer");
    reports(&app, "/metrics", 200, "leasehold_database_up 0").await;
    reports(&app, "/healthz", 200, "ok").await;

    to_database.release();
    recovers(&app, "thawed").await;
}

#[tokio::test]
async fn while_postgres_is_stopped_or_read_only_calls_get_503_and_the_probes_say_why() {
    let app = TestApp::start().await;
    let tenant = json!({"name": "late", "owners": ["admin"]});

    alter(&app, "allow_connections false").await;
    reports(&app, "/readyz", 503, "Postgres does not answer").await;
    app.admin.post("/tenants", tenant.clone()).await.refused(503, "database does not answer");
    app.logs("is not currently accepting connections").await;

    alter(&app, "set default_transaction_read_only = on").await;
    alter(&app, "allow_connections true").await;
    reports(&app, "/readyz", 503, "Postgres is read-only").await;
    reports(&app, "/metrics", 200, "leasehold_database_read_only 1").await;
    app.admin.post("/tenants", tenant).await.refused(503, "database is read-only");

    // Its connections stay read-only, as on a primary that was demoted.
    let mut db = app.database().await;
    let reset =
        "do $$ begin execute format('alter database %I reset all', current_database()); end $$";
    db.execute("set default_transaction_read_only = off").await.unwrap();
    db.execute(reset).await.unwrap();
    recovers(&app, "late").await;
    assert_has(app.log(), "another server has taken its place");
}

#[tokio::test]
async fn a_loop_that_is_stuck_is_restarted_and_shows_in_the_probe() {
    let app = TestApp::start().await;
    let mut db = app.database().await;

    db.execute("begin; lock table clusters").await.unwrap();
    reports(&app, "/readyz", 503, "These loops are stuck: leading").await;
    reports(&app, "/metrics", 200, r#"leasehold_loop_stuck{name="leading",cluster=""} 1"#).await;
    app.logs("a loop was stuck, and is restarted").await;

    db.execute("rollback").await.unwrap();
    recovers(&app, "free").await;
}
