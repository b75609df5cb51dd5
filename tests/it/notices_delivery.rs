//! Deliveries when receivers, or Leasehold itself, fail.

use std::collections::BTreeSet;

use leasehold::{
    domain::DateTime,
    sandbox::{Process, free_port, scratch_dir},
};
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    Api, TestApp, assert_has,
    mailpit::Mailpit,
    notices::delivery_path,
    program::LEASEHOLD,
    receiver::{Answer, Receiver},
};

/// With the webhook `tickets`, which answers `/in` as told.
async fn start(answer: Answer) -> (TestApp, Receiver, Api) {
    let (app, receiver) = (TestApp::start().await, Receiver::start());
    receiver.answer("/in", answer);
    app.webhook("tickets", &receiver.url("/in"), json!({})).await;
    let alice = app.owner().await;
    (app, receiver, alice)
}

/// Mostly stands in for the passing of time.
async fn run_sql(app: &TestApp, sql: &'static str) {
    app.database().await.execute(sql).await.unwrap();
}

#[tokio::test]
async fn a_failure_is_shown_and_tried_again_with_the_same_id() {
    let (app, receiver, alice) = start(Answer::Status(503)).await;
    let auditor = app.user("audrey", json!({"auditor": true})).await;
    alice.ask_for_budget("search", "More").await;

    let failing = app.deliveries("state=retrying", 1).await.remove(0);
    let path = delivery_path(&failing);
    assert_eq!(
        auditor.get(&path).await.ok()["error"],
        "The receiver answered 503 Service Unavailable."
    );
    assert_eq!(auditor.items("/channels").await[0]["backlog"], json!({"retrying": 1, "failed": 0}));
    auditor.post(&format!("{path}/retry"), json!({})).await.refused(403, "Only an admin");
    alice.get(&path).await.refused(403, "an admin or an auditor");

    receiver.answer("/in", Answer::Status(204));
    assert_eq!(app.deliveries("state=delivered", 1).await[0]["error"], Value::Null);
    let calls = receiver.received("/in");
    assert!(
        calls.len() >= 2 && calls.iter().all(|call| call.json()["id"] == failing["id"]),
        "{calls:?}"
    );
    app.admin.post(&format!("{path}/retry"), json!({})).await.refused(409, "delivered already");
}

#[tokio::test]
async fn a_delivery_waits_as_asked_gives_up_in_the_end_and_can_be_retried() {
    let (app, receiver, alice) = start(Answer::Busy(3600)).await;
    alice.ask_for_budget("search", "More").await;
    let waiting = app.deliveries("state=retrying", 1).await.remove(0);
    let time = |key: &str| waiting[key].as_str().unwrap().parse::<DateTime>().unwrap();
    assert_eq!((time("next_attempt_at") - time("tried_at")).num_seconds(), 3600);

    run_sql(&app, "update deliveries set attempts = 13").await;
    app.admin.post(&format!("{}/retry", delivery_path(&waiting)), json!({})).await.ok();
    let failed = app.deliveries("state=failed", 1).await.remove(0);
    assert_eq!((&failed["attempts"], &failed["next_attempt_at"]), (&json!(14), &Value::Null));

    receiver.answer("/in", Answer::Status(200));
    assert_eq!(app.admin.post("/deliveries/retry", json!({})).await.ok()["count"], 1);
    assert_eq!(app.deliveries("state=delivered", 1).await[0]["attempts"], 15);
}

#[tokio::test]
async fn a_new_url_gets_what_was_waiting() {
    let (app, receiver, alice) = start(Answer::Busy(3600)).await;
    alice.ask_for_budget("search", "More").await;
    let waiting = app.deliveries("state=retrying", 1).await.remove(0);
    app.admin.patch("/channels/tickets", json!({"url": receiver.url("/new")})).await.ok();
    assert_eq!(receiver.wait_for("/new", 1).await[0].json()["id"], waiting["id"]);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (app, receiver, _) = start(Answer::Status(307)).await;
    let test = app.tried("/channels/tickets").await;
    assert_eq!(test["state"], "failed");
    assert_has(&test["error"], "Redirects are not followed");
    assert!(receiver.received("/elsewhere").is_empty());
}

#[tokio::test]
async fn an_https_receiver_must_have_a_certificate_that_is_trusted() {
    let (mut server, plain) = (Mailpit::new(), Receiver::start());
    server.start().await;
    let (trusting, wary) = tokio::join!(server.app(&[]), TestApp::start());
    for (name, app, url, outcome) in [
        ("trusted", &trusting, server.url("nothing"), "The receiver answered 405"),
        ("unknown", &wary, server.url("nothing"), "certificate is not trusted"),
        (
            "plain",
            &wary,
            plain.url("/in").replace("http:", "https:"),
            "The TLS handshake with the receiver failed",
        ),
    ] {
        app.webhook(name, &url, json!({})).await;
        assert_has(&app.tried(&format!("/channels/{name}")).await["error"], outcome);
    }
}

#[tokio::test]
async fn a_silent_receiver_holds_up_no_other_and_times_out() {
    let (app, receiver, alice) = start(Answer::Silence).await;
    app.webhook("wiki", &receiver.url("/wiki"), json!({})).await;
    let request = alice.ask_for_budget("search", "More").await;
    for _ in 1..20 {
        alice
            .post(&format!("/requests/{}/comments", request["id"]), json!({"comment": "Please"}))
            .await
            .ok();
    }

    receiver.wait_for("/wiki", 20).await;
    assert!(!app.admin.items("/deliveries?channel=tickets&state=pending").await.is_empty());
    let timed_out =
        app.admin.until("/deliveries?state=retrying", |page| page["items"][0].is_object()).await;
    assert_eq!(timed_out["items"][0]["error"], "The receiver did not answer within 15 seconds.");
}

#[tokio::test]
async fn an_attempt_that_a_crash_cut_short_is_made_again_after_its_lease() {
    let (mut app, receiver, alice) = start(Answer::Silence).await;
    alice.ask_for_budget("search", "More").await;
    receiver.wait_for("/in", 1).await;
    // This fails if the send holds its row in an open transaction.
    run_sql(&app, "select from deliveries for update nowait").await;
    app.kill();
    receiver.answer("/in", Answer::Status(200));
    app.resume().await;
    assert_eq!(app.tried("/channels/tickets").await["state"], "delivered");
    assert_eq!(app.deliveries("state=pending", 1).await[0]["attempts"], 1, "the lease still holds");

    run_sql(&app, "update deliveries set leased_until = now() where leased_until is not null")
        .await;
    let calls = receiver.wait_for("/in", 3).await;
    assert_eq!(calls[2].body, calls[0].body);
}

#[tokio::test]
async fn two_replicas_send_each_delivery_once() {
    let (app, receiver, alice) = start(Answer::Silence).await;
    let mut command = std::process::Command::new(LEASEHOLD);
    command.env_clear().args([
        "serve",
        "--database-url",
        &app.database_url,
        "--secret-key",
        &"5e".repeat(32),
    ]);
    command.args(["--listen", &format!("127.0.0.1:{}", free_port().unwrap())]);
    let _replica =
        Process::spawn("leasehold", command, &scratch_dir("replica").unwrap().join("log")).unwrap();
    let request = alice.ask_for_budget("search", "More").await;
    for _ in 1..40 {
        alice
            .post(&format!("/requests/{}/comments", request["id"]), json!({"comment": "Please"}))
            .await
            .ok();
    }

    // Each replica has one sender for the channel, so a second call shows that both are at work.
    receiver.wait_for("/in", 2).await;
    receiver.answer("/in", Answer::Status(200));
    let delivered = app.deliveries("state=delivered", 40).await;
    let ids: Vec<_> = receiver
        .received("/in")
        .iter()
        .map(|call| call.headers["leasehold-delivery"].clone())
        .collect();
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), 40);
    assert_eq!(
        ids.len() as u64,
        delivered.iter().map(|delivery| delivery["attempts"].as_u64().unwrap()).sum::<u64>()
    );
    assert!(
        delivered.iter().filter(|delivery| delivery["attempts"] == 1).count() >= 38,
        "only the two held may repeat"
    );
}

#[tokio::test]
async fn notices_are_kept_for_thirty_days() {
    let (mut app, _receiver, alice) = start(Answer::Status(200)).await;
    for tenant in ["search", "payments"] {
        alice.ask_for_budget(tenant, "More").await;
    }
    app.deliveries("state=delivered", 2).await;
    app.kill();
    run_sql(&app, "update notices set at = now() - interval '1 day' * case tenant when 'search' then 31 else 29 end")
        .await;
    run_sql(&app, "update deliveries set tried_at = now() - interval '29 days'").await;
    app.resume().await;
    assert_eq!(app.deliveries("", 1).await[0]["tenant"], "payments");
}
