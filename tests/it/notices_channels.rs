//! Channels: what each kind is sent, what it is limited to, and that its URL and secret stay in.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::support::{
    TestApp, assert_has,
    notices::SIGNING_SECRET,
    receiver::{Answer, Received, Receiver},
};

fn is_signed_with(call: &Received, secret: &str) -> bool {
    let signed = format!(
        "{}.{}.{}",
        call.headers["leasehold-delivery"], call.headers["leasehold-timestamp"], call.body
    );
    let signature =
        hex::decode(call.headers["leasehold-signature"].strip_prefix("v1=").unwrap()).unwrap();
    Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
        .unwrap()
        .chain_update(signed)
        .verify_slice(&signature)
        .is_ok()
}

#[tokio::test]
async fn a_webhook_gets_signed_json_and_its_secret_can_be_replaced() {
    let (app, receiver) = (TestApp::start().await, Receiver::start());
    app.webhook("tickets", &receiver.url("/in"), json!({})).await;
    let (alice, before) = (app.owner().await, chrono::Utc::now().timestamp());
    let request = alice.ask_for_budget("search", "Größer, \"bitte\"").await;

    let call = receiver.wait_for("/in", 1).await.remove(0);
    assert!(is_signed_with(&call, SIGNING_SECRET));
    assert_eq!(call.headers["content-type"], "application/json");
    assert!(
        (before..=chrono::Utc::now().timestamp())
            .contains(&call.headers["leasehold-timestamp"].parse().unwrap())
    );
    let body = call.json();
    assert_eq!([&body["topic"], &body["tenant"]], ["request_waiting", "search"]);
    assert_eq!(body["text"], "alice asked: Größer, \"bitte\"");
    assert_eq!(body["url"], format!("{}/requests/{}", app.url, request["id"]));
    assert_eq!(body["data"]["request"], request["id"]);
    assert_eq!(body["id"], call.headers["leasehold-delivery"]);
    assert_eq!(body["id"], app.deliveries("state=delivered", 1).await[0]["id"]);

    app.admin.patch("/channels/tickets", json!({"secret": "another-secret-as-long"})).await.ok();
    assert_eq!(app.tried("/channels/tickets").await["state"], "delivered");
    let test = &receiver.received("/in")[1];
    assert_eq!(test.json()["topic"], "test");
    assert!(
        is_signed_with(test, "another-secret-as-long") && !is_signed_with(test, SIGNING_SECRET)
    );
}

#[tokio::test]
async fn what_a_user_typed_stays_text_in_slack() {
    let (app, receiver) = (TestApp::start().await, Receiver::start());
    app.admin
        .post("/channels", json!({"name": "chat", "kind": "slack", "url": receiver.url("/in")}))
        .await
        .ok();
    let request = app
        .owner()
        .await
        .ask_for_budget("search", "<!channel> *now* & <https://example.com|here>")
        .await;

    let body = receiver.wait_for("/in", 1).await[0].json();
    let typed = "alice asked: &lt;!channel&gt; *now* &amp; &lt;https://example.com|here&gt;";
    assert_eq!(
        body["blocks"][1]["text"],
        json!({"type": "plain_text", "text": typed, "emoji": false})
    );
    assert_eq!(
        body["blocks"][2]["text"]["text"],
        format!("<{}/requests/{}|Open in Leasehold>", app.url, request["id"])
    );
    assert_has(&body["text"], "waits for approval");
}

#[tokio::test]
async fn a_channel_gets_only_its_topics_and_tenants() {
    let (app, receiver) = (TestApp::start().await, Receiver::start());
    let alice = app.owner().await;
    app.webhook("all", &receiver.url("/all"), json!({})).await;
    app.webhook("search", &receiver.url("/search"), json!({"tenants": ["search"]})).await;
    app.webhook(
        "both",
        &receiver.url("/both"),
        json!({"tenants": ["payments"], "topics": ["request_withdrawn"]}),
    )
    .await;
    for tenant in ["search", "payments"] {
        let request = alice.ask_for_budget(tenant, "More").await;
        alice
            .post(
                &format!("/requests/{}/withdraw", request["id"]),
                json!({"digest": request["digest"]}),
            )
            .await
            .ok();
    }

    app.deliveries("state=delivered", 7).await;
    app.deliveries("", 7).await;
    let got = |path| {
        let words = |call: &Received| {
            format!("{} {}", call.json()["tenant"], call.json()["topic"]).replace('"', "")
        };
        receiver.received(path).iter().map(words).collect::<Vec<_>>()
    };
    let all = [
        "search request_waiting",
        "search request_withdrawn",
        "payments request_waiting",
        "payments request_withdrawn",
    ];
    assert_eq!(got("/all"), all);
    assert_eq!(got("/search"), all[..2]);
    assert_eq!(got("/both"), all[3..]);

    app.admin.delete("/channels/all").await.ok();
    app.admin.get("/channels/all").await.refused(404, "no such channel");
    app.deliveries("", 3).await;
}

#[tokio::test]
async fn a_url_and_a_secret_are_never_shown_stored_or_logged_in_the_clear() {
    let port = leasehold::sandbox::free_port().unwrap();
    let (app, receiver) =
        (TestApp::start_with(port, &[("LEASEHOLD_LOG", "debug")]).await, Receiver::start());
    let closed =
        format!("http://127.0.0.1:{}/hidden-part", leasehold::sandbox::free_port().unwrap());
    app.webhook("tickets", &closed, json!({})).await;
    assert_eq!(
        app.tried("/channels/tickets").await["error"],
        "The receiver refused the connection."
    );
    receiver.answer("/hidden-part", Answer::Status(403));
    app.admin.patch("/channels/tickets", json!({"url": receiver.url("/hidden-part")})).await.ok();
    assert_eq!(
        app.tried("/channels/tickets").await["error"],
        "The receiver answered 403 Forbidden."
    );

    let mut seen = app.log();
    assert_has(&seen, "cannot deliver a notice");
    for path in ["/channels", "/channels/tickets", "/deliveries", "/audit"] {
        seen += &app.admin.get(path).await.ok().to_string();
    }
    assert_has(&seen, r#""url_replaced":true"#);
    seen += &app
        .admin
        .patch("/channels/tickets", json!({"url": "hidden-part"}))
        .await
        .refused(422, "whole URL")
        .to_string();
    let mut db = app.database().await;
    let stored =
        sqlx::query_scalar("select sealed_url || sealed_secret from channels").fetch_one(&mut db);
    let stored: Vec<u8> = stored.await.unwrap();
    seen += &(String::from_utf8_lossy(&stored).into_owned() + &app.dump().await);
    assert!(!seen.contains("hidden-part") && !seen.contains(SIGNING_SECRET), "{seen}");
}

#[tokio::test]
async fn a_bad_channel_is_refused_at_its_field() {
    let (app, receiver) = (TestApp::start().await, Receiver::start());
    let good = json!({"name": "tickets", "kind": "webhook", "url": receiver.url("/in"), "secret": SIGNING_SECRET});
    for (key, value, field, reason) in [
        ("name", json!("My Tickets"), "name", "Did you mean my-tickets?"),
        ("kind", json!("pager"), "kind", "expected `slack` or `webhook`"),
        ("kind", json!("slack"), "secret", "are not signed"),
        ("url", json!("ftp://127.0.0.1/in"), "url", "starting with https://"),
        ("url", json!(receiver.url(&"/a".repeat(1000))), "url", "at most 2000"),
        ("secret", json!("short"), "secret", "from 16 to 256"),
        ("secret", json!(null), "secret", "needs a secret"),
        ("topics", json!(["gossip"]), "topics.0", "request_waiting"),
        ("topics", json!(["test"]), "topics", "whatever its topics"),
        ("tenants", json!(["serch"]), "tenants", "no tenant serch"),
        ("tenants", (0..201).map(|index| format!("t{index}")).collect(), "tenants", "at most 200"),
    ] {
        let mut body = good.clone();
        body[key] = value;
        assert_eq!(
            app.admin.post("/channels", body).await.refused(422, reason)["errors"][0]["field"],
            field
        );
    }
    app.admin.post("/channels", good.clone()).await.ok();
    app.admin.post("/channels", good).await.refused(409, "is taken");
}
