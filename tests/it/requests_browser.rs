//! Pages that stay open while what they show changes.

use serde_json::json;

use crate::support::{Browser, Site, assert_has, assert_includes, at, subject};

#[tokio::test]
async fn an_open_request_shows_its_edit_and_takes_no_approval_of_what_was_not_read() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let name = site.namespace("open").await;
    let request = site.alice.ask("quota", &name, json!({"quota": {"requests.cpu": 2}})).await.ok();
    let path = format!("/requests/{}", request["id"]);
    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}{path}", site.app.url)).await;
    browser.sees("#changes", "from 1 to 2").await;
    browser.fill("[name=comment]", "Half typed").await;

    let mut edit = json!({"quota": {"requests.cpu": 7}});
    for field in ["kind", "tenant", "cluster", "namespace", "reason"] {
        edit[field] = request[field].clone();
    }
    site.alice.put(&path, edit).await.ok();
    browser.sees("#changed", "has changed since you opened it").await;
    browser.sees("#changes", "from 1 to 7").await;
    assert!(!browser.text("#decision").await.contains("Approve"));
    assert_eq!(browser.value("[name=digest]").await, request["digest"]);
    assert_eq!(browser.value("[name=comment]").await, "Half typed");
    shoot(&browser, "changed").await;

    browser.press("Review it again").await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;

    let grant = json!({"subject": subject("bob"), "role": "edit"});
    let grant = site.change("access", &name, grant).await;
    browser.goto(&format!("{}/requests/{}", site.app.url, grant["id"])).await;
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    browser.sees("#ending", "Its effect has ended. Revoked edit from bob").await;
    shoot(&browser, "ended").await;

    browser.goto(&format!("{}/requests/new?kind=extend&place=main/{name}", site.app.url)).await;
    browser.fill("[name=ends_in]", "7d").await;
    browser.sees("#preview", "It has no end now, and gets one on").await;
    shoot(&browser, "extend").await;

    browser.goto(&format!("{}{}", site.app.url, at(&name))).await;
    site.app.admin.put("/settings", json!({"release_grace": "1s"})).await.ok();
    let release = site.alice.ask("release", &name, json!({})).await.ok();
    site.app.admin.approve(&release).await.ok();
    browser.sees("#gone", "This namespace was deleted").await;
    shoot(&browser, "gone").await;
    browser.close().await;
}

#[tokio::test]
async fn a_denials_rights_are_asked_for_a_chosen_time_and_its_page_follows_it() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let name = site.namespace("rights").await;
    let paste = async |resource: &str| {
        let text = format!(
            "{resource} is forbidden: User \"system:serviceaccount:{name}:{resource}\" cannot list \
             resource \"{resource}\" in API group \"\" in the namespace \"{name}\""
        );
        let filed = site.alice.post(&format!("{}/denials", at(&name)), json!({"text": text})).await;
        format!("/denials/{}", filed.ok()["items"][0]["id"])
    };
    let lasting =
        site.alice.post(&format!("{}/request", paste("pods").await), json!({})).await.ok();
    assert_has(&lasting["warnings"], "This grant has no end.");

    let denial = paste("services").await;
    site.app.sign_in(&browser, "alice").await;
    browser.goto(&format!("{}/denials", site.app.url)).await;
    shoot(&browser, "denials").await;
    browser.goto(&format!("{}{denial}", site.app.url)).await;
    browser.select("#mend [name=expires_in]", "8h").await;
    shoot(&browser, "denial").await;
    browser.press("Request these rights").await;
    browser.sees("h1", "for 8 hours").await;
    let request = site.alice.items("/requests").await.remove(0);
    assert_includes(&request, json!({"kind": "permission", "expires_in": "8h"}));

    browser.goto(&format!("{}{denial}", site.app.url)).await;
    browser.wait_for("What mends it").await;
    site.app.grant(&request).await;
    browser.sees("#state", "resolved").await;
    assert!(!browser.text("main").await.contains("What mends it"));
    browser.press("Reopen").await;
    browser.sees("#state", "open").await;
    browser.close().await;
}

/// Saves a state that the tour of all pages does not reach.
async fn shoot(browser: &Browser, name: &str) {
    let dir = env!("CARGO_TARGET_TMPDIR");
    browser.screenshot(format!("{dir}/screenshots/open-{name}.png")).await;
}
