//! A form that destroys something says what will go, and asks first.

use serde_json::json;

use crate::support::{
    Pages, Site, assert_has, at, operator::TestOperator, receiver::Receiver, subject,
};

/// Presses the button of the form at `css`, and then confirms. Returns what the question said.
async fn press_and_confirm(
    site: &Site,
    pages: &Pages,
    page: &str,
    css: &str,
    fields: &str,
) -> String {
    let latest_entry = async || site.app.admin.items("/audit?actor=admin&limit=1").await;
    let before = latest_entry().await;
    let question = pages.question(page, css, fields).await;
    assert_eq!(latest_entry().await, before, "{page} {css} did not wait for the answer");

    let done = pages.confirm(&question).await;
    assert_eq!(done.status, 303, "{page} {css}: {:?}", done.texts("[role=alert]"));
    assert_ne!(latest_entry().await, before, "{page} {css} did nothing");
    question.texts("#confirmation").concat()
}

#[tokio::test]
async fn nothing_is_destroyed_with_one_click() {
    let ((site, _), receiver) = (Site::start().await, Receiver::start());
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    let name = site.namespace("asking").await;
    let rules = json!([{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["get"]}]);
    site.change("permission", &name, json!({"subject": subject("bob"), "rules": rules})).await;
    site.change("exception", &name, json!({"guardrail": "no-node-ports", "expires_in": "8h"}))
        .await;
    admin.put("/workflows/own", json!({"match": {"kinds": ["tenant"]}, "stages": []})).await.ok();
    site.app.webhook("tickets", &receiver.url("/in"), json!({})).await;
    site.upload("cache", &TestOperator::new().manifest()).await;
    admin.patch("/clusters/main/names", json!({"names": {"bob": "u-1"}})).await.ok();
    admin.post("/clusters/main/audit/token", json!({})).await.ok();
    admin.post("/tenants/search/automation", json!({"name": "ci"})).await.ok();
    admin
        .post("/tenants/search/automation/ci+search/tokens", json!({"name": "deploys"}))
        .await
        .ok();
    admin.patch("/users/alice", json!({"admin": true})).await.ok();

    let namespace = at(&name);
    for (page, css, fields, words) in [
        ("/workflows/own", ".head form", "", "the next workflow that matches"),
        ("/notices/channels/tickets", ".head form", "", "its deliveries are deleted"),
        ("/operators/cache", ".head form", "", "1 version"),
        (&namespace, "#access form", "", "lets bob use the extra rules"),
        (&namespace, "#guardrails form", "", "no-node-ports is in force again"),
        ("/clusters/main/names", "td form", "remove=bob", "The bindings of bob on main move"),
        ("/clusters/main/audit", "main form", "revoke=1", "stops working"),
        ("/tenants/search/automation/ci+search", "td form", "", "the token “deploys”"),
        ("/users/bob", "#user", "disabled=on", "sessions, tokens and bindings end"),
        ("/users/alice", "#user", "", "can no longer run Leasehold"),
        ("/tenants/search/edit", "#tenant", "owners=alice", "API tokens: carol."),
    ] {
        assert_has(press_and_confirm(&site, &pages, page, css, fields).await, words);
    }
    assert_has(pages.get("/tenants/search").await.texts(".good").concat(), "Signed out: carol.");
    assert_has(
        pages.get(&namespace).await.texts("#bundle").concat(),
        "Revoked extra rules from bob",
    );
    site.carol.get("/me").await.refused(401, "revoked");

    // Adding someone takes nothing away, and so asks nothing.
    assert_eq!(
        pages.post("/tenants/search/edit?ask", "owners=alice&members=carol").await.status,
        303
    );
}

#[tokio::test]
async fn a_question_sends_no_password_back_and_is_not_for_others() {
    let (site, _) = Site::start().await;
    let (url, typed) = (&site.app.url, "disabled=on&password=a-new-password");
    let question = Pages::of(url, "admin").await.post("/users/bob?ask", typed).await;
    assert_has(question.texts("#confirmation").concat(), "The new password is left out");
    assert!(!question.text.contains("a-new-password"));

    let carol = Pages::of(url, "carol").await;
    carol.post("/workflows/any/delete?ask", "").await.alerts(403, "Only an admin");
    carol.post("/tenants/payments/edit?ask", "").await.alerts(404, "no such tenant");
}
