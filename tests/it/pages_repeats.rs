//! Every form is safe to send twice.

use futures::future::join_all;
use serde_json::json;

use crate::support::{
    Browser, Site, TestApp, api::Reply, assert_has, at, pages::Pages, subject, unique,
};

/// Sends one body four times at once and once more afterwards. All must lead to one page.
async fn send_repeatedly(servers: &[&Pages], path: &str, body: &str) -> String {
    let senders = servers.iter().cycle().take(4);
    let mut replies = join_all(senders.map(|pages| Reply::to(pages.bare_post(path, body)))).await;
    replies.push(Reply::to(servers[0].bare_post(path, body)).await);
    for reply in &replies {
        assert_eq!(reply.status, 303, "{:?}", reply.texts("[role=alert]"));
        assert_eq!(reply.headers["location"], replies[0].headers["location"]);
    }
    replies[0].headers["location"].to_str().unwrap().into()
}

#[tokio::test]
async fn asking_approving_and_revoking_each_happen_once_across_replicas() {
    let (site, _) = Site::start().await;
    let name = site.namespace("twice").await;
    let replica = site.app.replica().await;
    let alice = Pages::of(&site.app.url, "alice").await;
    let admin = Pages::of(&site.app.url, "admin").await;

    let hidden = alice.hidden_inputs("/requests/new?kind=access", "main form[method=post]").await;
    let fields = format!("kind=access&place=main/{name}&subject.kind=User&subject.name=bob");
    let body = format!("{hidden}&{fields}&role=view&reason=Twice");
    let page = send_repeatedly(&[&alice, &alice.at(&replica.url)], "/requests/new", &body).await;
    let requests = site.alice.items("/requests?kind=access").await;
    assert_eq!(requests.len(), 1);
    assert_has(alice.get(&page).await.texts(".good").concat(), "only the first counted");

    let body = admin.hidden_inputs(&page, "main form[method=post]").await + "&verdict=approve";
    send_repeatedly(&[&admin, &admin.at(&replica.url)], &page, &body).await;
    site.alice.wait_for(&requests[0], "applied").await;

    let id = &requests[0]["id"];
    let body = alice.hidden_inputs(&at(&name), &format!("#revoke-{id}")).await;
    send_repeatedly(&[&alice], &format!("{}/grants/{id}/revoke", at(&name)), &body).await;
    assert_eq!(site.app.admin.items("/audit?action=grant.revoked").await.len(), 1);
}

#[tokio::test]
async fn only_the_same_values_from_the_same_page_are_a_repeat() {
    let app = TestApp::start().await;
    let admin = Pages::of(&app.url, "admin").await;
    let open = async || admin.hidden_inputs("/account", "[action='/account/tokens']").await;
    let send = async |hidden: &str, fields: &str| {
        Reply::to(admin.bare_post("/account/tokens", &format!("{hidden}&{fields}"))).await
    };
    let hidden = open().await;
    for _ in 0..2 {
        send(&hidden, "name=ci&expires_in=soon").await.alerts(422, "Write a duration");
    }
    let token = send(&hidden, "name=ci").await.texts("#token").remove(0);
    assert_eq!(send(&hidden, "name=ci").await.texts("#token")[0], token);
    assert_ne!(send(&hidden, "name=other").await.texts("#token")[0], token);
    assert_ne!(send(&open().await, "name=ci").await.texts("#token")[0], token);
    // The fourth is the one that this test calls with.
    assert_eq!(app.admin.items("/tokens").await.len(), 4);
    let kept = app.dump().await;
    assert!(!kept.contains(&token) && !kept.contains(&hex::encode(&token)));

    let other_session = Pages::of(&app.url, "admin").await;
    let once = hidden.split_once("once=").unwrap().1;
    let theirs = other_session.post("/account/tokens", &format!("once={once}&name=ci")).await;
    assert_ne!(theirs.texts("#token")[0], token);
}

#[test]
fn every_form_that_is_posted_carries_the_key() {
    let mut places = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("templates")];
    let mut forms = 0;
    while let Some(place) = places.pop() {
        if place.is_dir() {
            places.extend(place.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        for rest in std::fs::read_to_string(&place).unwrap().split("<form").skip(1) {
            let form = rest.split("</form>").next().unwrap();
            let is_posted = form.contains("method=\"post\"") || form.contains("ui::checked(");
            // A second sign-out finds no session, and leads to the sign-in page as the first did.
            if is_posted && !form.contains("action=\"/sign-out\"") {
                // `ui::editing` starts with `ui::csrf`.
                let has_key = form.contains("ui::csrf()") || form.contains("ui::editing()");
                assert!(has_key, "{}: {form}", place.display());
                forms += 1;
            }
        }
    }
    assert!(forms > 30, "{forms}");
}

#[tokio::test]
async fn a_double_click_counts_once_in_a_browser() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let url = &site.app.url;
    let name = site.namespace("clicks").await;
    site.app.sign_in(&browser, "alice").await;
    browser.goto(&format!("{url}/requests/new?tenant=search")).await;
    browser.fill_all(&[("namespace", &unique("clicked")), ("reason", "A test")]).await;
    browser.sees("#preview", "clicked").await;
    browser.double_click(&site.app, "main form button.primary").await;
    browser.wait_for("Your request is made. You sent the form twice").await;
    let pending = site.alice.items("/requests?state=pending").await;
    assert_eq!(pending.len(), 1);

    // This page refreshes itself, and shows the grant only after it has.
    browser.goto(&format!("{url}{}", at(&name))).await;
    let access = json!({"subject": subject("bob"), "role": "view"});
    let granted = site.change("access", &name, access).await;
    browser.sees("#access", "bob").await;
    browser.click(&format!("#revoke-{} button", granted["id"])).await;
    browser.double_click(&site.app, "#confirmation button").await;
    browser.wait_for("The grant is revoked. You sent the form twice").await;

    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{url}/requests/{}", pending[0]["id"])).await;
    browser.double_click(&site.app, "button[value=approve]").await;
    browser.wait_for("You approved this request. You sent the form twice").await;
    browser.close().await;
}

#[tokio::test]
async fn without_javascript_a_reload_makes_no_second_token_and_going_back_can() {
    let (app, browser) = tokio::join!(TestApp::start(), Browser::without_javascript());
    app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/account", app.url)).await;
    browser.fill("[name=name]", "first").await;
    browser.press("Make a token").await;
    let token = browser.value("#token").await;
    browser.reload().await;
    assert_eq!(browser.value("#token").await, token);
    assert_eq!(app.admin.items("/tokens").await.len(), 2);

    browser.back().await;
    browser.fill("[name=name]", "second").await;
    browser.press("Make a token").await;
    browser.sees("h1", "second").await;
    assert_eq!(app.admin.items("/tokens").await.len(), 3);
    browser.close().await;
}
