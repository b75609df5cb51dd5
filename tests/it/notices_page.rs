//! The notices page, in Firefox.

use serde_json::json;

use crate::support::{
    Browser, TestApp, assert_has,
    mailpit::Mailpit,
    notices::SIGNING_SECRET,
    receiver::{Answer, Receiver},
};

#[tokio::test]
async fn an_admin_adds_a_channel_sees_it_fail_and_retries() {
    let (mut mailpit, receiver) = (Mailpit::new(), Receiver::start());
    let (browser, app) = tokio::join!(Browser::open(), mailpit.app(&[]));
    mailpit.start().await;
    let alice = app.owner().await;
    app.sign_in(&browser, "admin").await;
    browser.press("Notices").await;
    browser.wait_for("No channel yet").await;

    browser.press("Add a channel").await;
    browser.fill("[name=name]", "tickets").await;
    browser.select("[name=kind]", "webhook").await;
    browser.fill("[name=url]", &receiver.url("/in")).await;
    browser.fill("[name=secret]", "short").await;
    browser.wait_for("Use from 16 to 256 characters").await;
    assert_eq!(
        browser.value("[name=url]").await,
        receiver.url("/in"),
        "checking as one types loses nothing"
    );
    browser.fill("[name=secret]", SIGNING_SECRET).await;
    browser.click("[name=topics][value=request_waiting]").await;
    browser.press("Add the channel").await;
    browser.wait_for("The channel tickets is added").await;

    receiver.answer("/in", Answer::Busy(3600));
    browser.select("[name=state]", "failed").await;
    browser.fill("[name=channel]", "tick").await;
    alice.ask_for_budget("search", "More").await;
    browser.wait_for("The receiver answered 429 Too Many Requests.").await;
    let filter = [browser.value("[name=state]").await, browser.value("[name=channel]").await];
    assert_eq!(
        filter,
        ["failed", "tick"],
        "the page keeps itself current, and leaves the filter alone"
    );
    browser.sees("#channel-tickets", "1 retrying").await;
    receiver.answer("/in", Answer::Status(200));
    browser.press("Retry now").await;
    browser.wait_for("It is being tried again").await;
    app.deliveries("channel=tickets&state=delivered", 1).await;

    browser.press("Send me a test").await;
    browser.wait_for("The test is queued").await;
    assert_eq!(app.deliveries("state=delivered", 3).await[0]["recipient"], "admin");
    browser.close().await;
}

#[tokio::test]
async fn channels_are_managed_without_javascript_and_auditors_only_look() {
    let (browser, app) = tokio::join!(Browser::without_javascript(), TestApp::start());
    let receiver = Receiver::start();
    app.owner().await;
    app.user("audrey", json!({"auditor": true})).await;
    app.sign_in(&browser, "admin").await;

    browser.goto(&format!("{}/new/channel", app.url)).await;
    browser.fill("[name=name]", "chat").await;
    browser.fill("[name=url]", &receiver.url("/in")).await;
    browser.fill("[name=tenants]", "serch").await;
    browser.press("Add the channel").await;
    assert_has(browser.text("#field-tenants .fault").await, "There is no tenant serch");
    assert_eq!(
        [browser.value("[name=name]").await, browser.value("[name=url]").await],
        ["chat", ""]
    );
    browser.fill("[name=url]", &receiver.url("/in")).await;
    browser.fill("[name=tenants]", "search").await;
    browser.press("Add the channel").await;

    browser.press("chat").await;
    browser.fill("[name=tenants]", "search, payments").await;
    browser.press("Save").await;
    browser.sees("#channel-chat", "payments, search").await;
    receiver.answer("/in", Answer::Status(404));
    browser.press("Send a test").await;
    app.deliveries("state=failed", 1).await;

    app.sign_in(&browser, "audrey").await;
    browser.goto(&format!("{}/notices?state=failed", app.url)).await;
    let page = browser.text("main").await;
    assert_has(&page, "The receiver answered 404 Not Found.");
    assert!(
        ["Retry", "Send a test", "Add a channel"].iter().all(|control| !page.contains(control)),
        "{page}"
    );

    app.sign_in(&browser, "admin").await;
    browser.press("Notices").await;
    receiver.answer("/in", Answer::Status(200));
    browser.press("Retry all failures").await;
    app.deliveries("state=delivered", 1).await;
    browser.press("chat").await;
    browser.press("Delete").await;
    browser.press("Delete the channel chat").await;
    browser.wait_for("The channel chat is deleted").await;
    assert!(app.admin.items("/channels").await.is_empty());
    browser.close().await;
}
