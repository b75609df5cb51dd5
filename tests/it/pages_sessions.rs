//! Sessions, CSRF protection and the headers that keep pages to themselves.

use leasehold::sandbox::free_port;
use serde_json::json;

use crate::support::{
    Pages, TestApp,
    api::{Reply, http},
    app::PASSWORD,
    assert_has,
};

#[tokio::test]
async fn signing_in_leads_back_to_the_page_but_never_to_another_site() {
    let app = TestApp::start().await;
    let asked = Pages::stranger(&app.url).await.get("/requests?state=pending").await;
    assert_eq!(asked.headers["location"], "/sign-in?next=%2Frequests%3Fstate%3Dpending");
    for (next, lands) in [
        ("/audit", "/audit"),
        ("//example.com", "/"),
        ("/%5Cexample.com", "/"),
        ("https://example.com", "/"),
    ] {
        let fields = format!("name=admin&password={PASSWORD}&next={next}");
        let reply = Pages::stranger(&app.url).await.post("/sign-in", &fields).await;
        assert_eq!(reply.headers["location"], lands, "{next}");
        let cookie = reply.headers["set-cookie"].to_str().unwrap();
        ["HttpOnly", "SameSite=Lax"].into_iter().for_each(|flag| assert_has(cookie, flag));
    }
}

#[tokio::test]
async fn a_wrong_password_is_not_echoed_and_is_throttled() {
    let app = TestApp::start().await;
    let stranger = Pages::stranger(&app.url).await;
    for _ in 0..10 {
        let reply = stranger.post("/sign-in", "name=admin&password=not-this-one").await;
        reply.alerts(401, "The name or the password is wrong.");
        assert_eq!(reply.attributes("[name=name], [name=password]", "value"), ["admin", ""]);
    }
    stranger
        .post("/sign-in", &format!("name=admin&password={PASSWORD}"))
        .await
        .alerts(429, "Too many failed sign-ins.");
}

#[tokio::test]
async fn a_form_needs_its_own_token_and_its_own_origin() {
    let app = TestApp::start().await;
    let (admin, other) = (Pages::of(&app.url, "admin").await, Pages::of(&app.url, "admin").await);
    let with = |token: &str| admin.bare_post("/account/tokens", &format!("name=t&csrf={token}"));
    Reply::to(with(&other.csrf)).await.alerts(403, "another site or an earlier sign-in");
    Reply::to(with(&admin.csrf).header("Sec-Fetch-Site", "same-site"))
        .await
        .alerts(403, "another site");
    assert_eq!(app.admin.items("/tokens").await.len(), 1);
    let made = Reply::to(with(&admin.csrf).header("Sec-Fetch-Site", "same-origin")).await;
    assert!(made.texts("#token")[0].starts_with("lh_"));
    assert_has(made.headers["content-security-policy"].to_str().unwrap(), "default-src 'none'");
}

#[tokio::test]
async fn a_session_outlives_the_server_and_ends_with_signing_out_a_new_password_or_the_account() {
    let mut app = TestApp::start().await;
    app.user("alice", json!({})).await;
    let alice = || Pages::of(&app.url, "alice");
    let (first, second, third) = (alice().await, alice().await, alice().await);
    app.kill();
    app.resume().await;
    assert_eq!(third.post("/sign-out", "").await.status, 303);
    assert_eq!([second.get("/").await.status, third.get("/").await.status], [200, 303]);

    let change = format!("current_password={PASSWORD}&password=a new password&again=a new passwor");
    first.post("/account/password", &change).await.alerts(422, "not the same as the new password");
    assert_eq!(first.post("/account/password", &format!("{change}d")).await.status, 303);
    assert_eq!([first.get("/").await.status, second.get("/").await.status], [200, 303]);

    app.admin.patch("/users/alice", json!({"disabled": true})).await.ok();
    assert_eq!(first.get("/").await.status, 303);
}

#[tokio::test]
async fn behind_a_proxy_cookies_are_secure_and_the_proxy_names_the_caller() {
    let settings = [
        ("LEASEHOLD_PUBLIC_URL", "https://leasehold.example.com"),
        ("LEASEHOLD_BEHIND_PROXY", "true"),
    ];
    let (app, client) =
        (TestApp::start_with(free_port().unwrap(), &settings).await, http().build().unwrap());
    let page = Reply::to(client.get(format!("{}/sign-in", app.url))).await;
    assert_has(page.headers["set-cookie"].to_str().unwrap(), "Secure");
    let attempt =
        client.post(format!("{}/api/v1/tokens", app.url)).basic_auth("admin", Some("wrong"));
    Reply::to(attempt.header("X-Forwarded-For", "192.0.2.1, 192.0.2.7"))
        .await
        .refused(401, "password is wrong");
    assert_eq!(app.admin.items("/audit?action=sign_in.failed").await[0]["target"], "192.0.2.7");
}
