//! Sign-in through a real OpenID Connect provider, in Firefox.

use leasehold::domain::DateTime;
use serde_json::{Value, json};
use sqlx::Executor;
use url::Url;

use crate::support::{
    Api, Browser, Cluster, NEW, TestApp,
    api::{Reply, http},
    assert_has, assert_includes,
    oidc::IdentityProvider,
    program::leasehold,
};

const KIM: &str = "/users/kim@example.com";

fn kim(groups: &[&str]) -> Value {
    json!({"email": "kim@example.com", "email_verified": true, "preferred_username": "kim", "groups": groups})
}

async fn start(
    claims_in_token: bool,
    settings: &[(&str, &str)],
) -> (IdentityProvider, TestApp, Browser) {
    let mut provider = IdentityProvider::new();
    let (browser, ()) = tokio::join!(Browser::open(), provider.start(claims_in_token));
    let app = provider.app(settings).await;
    (provider, app, browser)
}

async fn enter(provider: &IdentityProvider, browser: &Browser, subject: &str, claims: Value) {
    provider.describe(subject, claims);
    provider.sign_in(browser, subject).await;
    browser.wait_for("API tokens").await;
}

async fn make_token(app: &TestApp, browser: &Browser) -> Api {
    browser.fill("[name=name]", "scripts").await;
    browser.press("Make a token").await;
    Api::new(&app.url, &browser.value("#token").await)
}

#[tokio::test]
async fn a_person_gets_an_account_that_follows_their_groups() {
    let (provider, app, browser) = start(false, &[]).await;
    let tenant = json!({"name": "search", "owners": ["admin"], "members": ["group:Search Team"], "budget": {}});
    app.admin.post("/tenants", tenant).await.ok();

    enter(&provider, &browser, "id-1", kim(&["platform", "Search Team", "system:masters"])).await;
    assert_eq!(
        browser.url().await,
        format!("{}/account", app.url),
        "they arrive where they set out for"
    );
    assert_has(browser.text(".facts").await, "search");
    let account = app.admin.get(KIM).await.ok();
    assert_includes(
        &account,
        json!({"email": "kim@example.com", "admin": true, "auditor": false, "local": false}),
    );
    assert_eq!(account["groups"], json!(["Search Team", "platform"]));
    let entries = app.admin.items("/audit?action=sign_in.succeeded&actor=kim@example.com").await;
    assert_includes(&entries[0]["after"], json!({"issuer": provider.issuer, "subject": "id-1"}));
    app.admin.patch(KIM, json!({"groups": ["sre"]})).await.refused_at(
        422,
        "groups",
        "come from the identity provider",
    );
    app.admin
        .new_token("kim@example.com", "any", json!({"name": "a"}))
        .await
        .refused(401, "password is wrong");

    let married =
        json!({"email": "kim.lee@example.com", "email_verified": true, "groups": ["legal"]});
    enter(&provider, &browser, "id-1", married).await;
    let account = app.admin.get(KIM).await.ok();
    assert_includes(
        &account,
        json!({"email": "kim.lee@example.com", "admin": false, "auditor": true}),
    );
    assert_eq!(account["groups"], json!(["legal"]));
    assert_eq!(
        app.admin.items("/users").await.len(),
        2,
        "the subject is the identity, not the name"
    );
    browser.close().await;
}

#[tokio::test]
async fn a_taken_name_an_unverified_address_and_a_disabled_account_are_refused() {
    let (provider, app, browser) = start(false, &[]).await;
    app.user("local@example.com", json!({"admin": true})).await;
    enter(&provider, &browser, "id-1", kim(&[])).await;
    let token = make_token(&app, &browser).await;
    app.admin.patch(KIM, json!({"disabled": true})).await.ok();
    token.get("/me").await.refused(401, "revoked");

    for (subject, claims, reason) in [
        ("id-1", kim(&["platform"]), "The account kim@example.com is disabled"),
        ("id-2", kim(&[]), "accounts are never merged by name"),
        (
            "id-3",
            json!({"email": "Local@example.com", "email_verified": true}),
            "accounts are never merged by name",
        ),
        (
            "id-4",
            json!({"email": "ceo@example.com", "email_verified": false}),
            "ceo@example.com is not verified",
        ),
        ("id-5", json!({}), "sent no email claim"),
    ] {
        provider.describe(subject, claims);
        provider.sign_in(&browser, subject).await;
        assert_has(browser.text("#alert").await, reason);
        let entry = app.admin.items("/audit?action=sign_in.failed").await.remove(0);
        assert_eq!(entry["after"]["subject"], subject);
        assert_has(&entry["after"]["reason"], reason);
        browser.goto(&format!("{}/account", app.url)).await;
        assert_has(browser.url().await, "/sign-in");
    }
    assert_eq!(app.admin.items("/users").await.len(), 3);
    assert_includes(&app.admin.get(KIM).await.ok(), json!({"admin": false, "disabled": true}));
    browser.close().await;
}

#[tokio::test]
async fn groups_sessions_and_tokens_lapse_unless_the_person_signs_in_again() {
    let (provider, app, browser) = start(false, &[("LEASEHOLD_OIDC_LIFETIME", "3d")]).await;
    let lapses_at = async || -> DateTime {
        sqlx::query_scalar("select lapses_at from identities")
            .fetch_one(&mut app.database().await)
            .await
            .unwrap()
    };
    enter(&provider, &browser, "id-1", kim(&["platform"])).await;
    browser.wait_for("if you do not sign in here for 3 days").await;
    let (token, first) = (make_token(&app, &browser).await, lapses_at().await);
    assert_eq!((first - chrono::Utc::now()).num_hours(), 71);
    app.admin.patch(KIM, json!({"auditor": true})).await.ok();
    enter(&provider, &browser, "id-1", kim(&["platform", "risk"])).await;
    assert!(lapses_at().await > first);
    token.get("/me").await.ok();

    app.database().await.execute("update identities set lapses_at = now()").await.unwrap();
    token.get("/me").await.refused(401, "expired");
    browser.goto(&format!("{}/account", app.url)).await;
    assert_has(browser.url().await, "/sign-in");
    let lapsed = app.admin.until(KIM, |account| account["groups"] == json!([])).await;
    assert_includes(&lapsed, json!({"admin": false, "auditor": true, "disabled": false}));
    assert_eq!(app.admin.items("/audit?action=user.lapsed").await.len(), 1);
    let revisions = KIM.replace("/users/", "/revisions/user/");
    let last = json!({"saved_by": "leasehold", "spec": {"admin": false}});
    assert_includes(&app.admin.items(&revisions).await[0], last);
    let restore = app.admin.post(&format!("{revisions}/1/restore"), json!({})).await;
    restore.refused(409, "can only be read");

    enter(&provider, &browser, "id-1", kim(&["platform"])).await;
    assert_eq!(app.admin.get(KIM).await.ok()["admin"], true);
    token.get("/me").await.refused(401, "expired");
    browser.close().await;
}

#[tokio::test]
async fn a_provider_that_is_down_keeps_out_only_its_own_people() {
    let mut provider = IdentityProvider::new();
    let public = [
        ("LEASEHOLD_OIDC_CLIENT_ID", "public"),
        ("LEASEHOLD_OIDC_CLIENT_SECRET", ""),
        ("LEASEHOLD_OIDC_NAME_CLAIM", "preferred_username"),
    ];
    let (browser, app) = tokio::join!(Browser::without_javascript(), provider.app(&public));
    provider.set_out(&browser).await;
    assert_has(browser.text("#alert").await, "The identity provider cannot be reached");
    assert_has(app.log(), "Connection refused");
    app.sign_in(&browser, "admin").await;

    // It comes up without userinfo, and Leasehold is a public client to it.
    provider.start(true).await;
    enter(&provider, &browser, "id-1", kim(&["risk"])).await;
    assert_includes(
        &app.admin.get("/users/kim").await.ok(),
        json!({"email": "kim@example.com", "auditor": true}),
    );
    browser.close().await;
}

#[tokio::test]
async fn an_answer_counts_only_in_the_browser_that_asked_for_it() {
    let (provider, app, browser) = start(false, &[]).await;
    provider.describe("id-1", kim(&[]));
    let elsewhere =
        Reply::to(http().build().unwrap().get(format!("{}/sign-in/oidc", app.url))).await;
    let link: Url = elsewhere.headers["location"].to_str().unwrap().parse().unwrap();
    let sent = |name: &str| link.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    assert_eq!([sent("response_type"), sent("code_challenge_method")], ["code", "S256"]);
    assert_eq!(sent("scope"), "openid email profile groups");

    // This browser has a sign-in of its own under way, and is led to the other's.
    provider.set_out(&browser).await;
    browser.press("[ Cancel ]").await;
    assert_has(browser.text("#alert").await, "did not sign you in (access_denied)");
    browser.goto(link.as_str()).await;
    provider.log_in(&browser, "id-1").await;
    assert_has(browser.text("#alert").await, "did not start in this browser");
    assert_eq!(app.admin.items("/users").await.len(), 1);

    // With the cookie that belongs to it the same answer counts, and only once.
    let cookies =
        elsewhere.headers.get_all("set-cookie").into_iter().map(|cookie| cookie.to_str().unwrap());
    let cookie =
        cookies.filter_map(|cookie| cookie.split(';').next()).collect::<Vec<_>>().join("; ");
    let answer = browser.url().await;
    let come_back =
        async || Reply::to(http().build().unwrap().get(&answer).header("cookie", &cookie)).await;
    assert_eq!(come_back().await.headers["location"], "/");
    assert_has(come_back().await.text, "did not confirm this sign-in");
    assert_has(app.log(), "invalid_grant");
    browser.close().await;
}

#[tokio::test]
async fn an_id_token_with_another_nonce_is_refused() {
    let (provider, app, browser) = start(false, &[]).await;
    provider.describe("id-1", kim(&[]));
    let begun = Reply::to(http().build().unwrap().get(format!("{}/sign-in/oidc", app.url))).await;
    browser
        .goto(&begun.headers["location"].to_str().unwrap().replace("nonce=", "nonce=other"))
        .await;
    provider.log_in(&browser, "id-1").await;
    browser.wait_for("did not start in this browser").await;

    let cookie = begun.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let refused =
        Reply::to(http().build().unwrap().get(browser.url().await).header("cookie", cookie)).await;
    assert_has(refused.text, "sent an ID token that is not valid");
    assert_has(app.log(), "nonce mismatch");
    browser.close().await;
}

#[tokio::test]
async fn a_wrong_client_secret_is_explained_in_the_log_without_being_shown() {
    let (provider, app, browser) =
        start(false, &[("LEASEHOLD_OIDC_CLIENT_SECRET", "a-stale-secret")]).await;
    provider.sign_in(&browser, "id-1").await;
    assert_has(browser.text("#alert").await, "did not confirm this sign-in");
    assert_has(app.log(), "invalid_client");
    assert!(!app.log().contains("a-stale-secret"));
    browser.close().await;
}

#[tokio::test]
async fn provider_settings_that_cannot_work_stop_the_start() {
    let start = format!(
        "serve --database-url unused --listen 127.0.0.1:0 --secret-key {}",
        "5e".repeat(32)
    );
    for (settings, reason) in [
        ("--oidc-issuer https://id.invalid", "set LEASEHOLD_OIDC_CLIENT_ID"),
        ("--oidc-issuer http://id.invalid --oidc-client-id a", "must be an https URL"),
        ("--oidc-lifetime 7", "a number and a unit"),
        ("--oidc-admin-groups a,system:masters", "reserved for Kubernetes"),
    ] {
        leasehold(&format!("{start} {settings}").split(' ').collect::<Vec<_>>(), "")
            .await
            .refused(reason);
    }
}

#[tokio::test]
async fn other_providers_habits_let_people_in_and_say_what_is_missing() {
    let (provider, app, browser) = start(false, &[]).await;
    let refused_with = async |habits: Value, reason: &str| {
        provider.describe("habits", habits);
        provider.sign_in(&browser, "id-1").await;
        browser.wait_for(reason).await;
    };
    let name = json!({"email": "kim@example.com"});
    refused_with(json!({"userinfo_fails": true}), "did not say who you are").await;
    provider.describe("habits", json!({"userinfo_fails": true, "in_token": name}));
    enter(&provider, &browser, "id-1", kim(&[])).await;
    browser.wait_for("did not answer when asked for your groups").await;

    // Zitadel names the whole project as the audience.
    let audiences =
        |party: Value| json!({"in_token": {"aud": ["project", "confidential"], "azp": party}});
    refused_with(audiences("project".into()), "issued to another client").await;
    refused_with(audiences(Value::Null), "issued to another client").await;
    provider.describe("habits", audiences("confidential".into()));
    enter(&provider, &browser, "id-1", kim(&["platform"])).await;
    // Now userinfo is needed, since it has their groups.
    refused_with(json!({"userinfo_fails": true, "in_token": name}), "did not say who you are")
        .await;
    assert_eq!(app.admin.get(KIM).await.ok()["admin"], true);

    // Entra ID, for someone in more than 200 groups.
    provider.describe("habits", json!({"in_token": {"_claim_names": {"groups": "src1"}}}));
    enter(&provider, &browser, "id-1", name).await;
    browser.wait_for("someone in more than 200").await;
    assert_eq!(app.admin.get(KIM).await.ok()["admin"], false);
    let check = app.admin.finds("/doctor", json!({"name": "sign_in", "state": "warned"})).await;
    assert_has(&check["detail"], "kim@example.com was told");
    browser.goto(&app.url).await;
    browser.sees("#sign-in-problem", "left out your groups").await;
}

#[tokio::test]
async fn a_claim_sets_a_persons_name_in_a_cluster_unless_it_is_taken_or_an_admin_has_set_one() {
    let (provider, app, browser) = start(true, &[]).await;
    let site = app.with_tenants(Cluster::shared(NEW).await).await;
    let (admin, names) = (&site.app.admin, "/clusters/main/names");
    admin
        .patch("/clusters/main", json!({"user_claim": "preferred_username", "user_prefix": "id:"}))
        .await
        .ok();
    let enter_as = async |name: &str| {
        enter(
            &provider,
            &browser,
            "id-1",
            json!({"email": "kim@example.com", "preferred_username": name}),
        )
        .await;
        json!(admin.items(names).await)
    };
    let from_provider =
        json!([{"user": "kim@example.com", "name": "id:kim", "source": "provider"}]);
    assert_eq!(enter_as("kim").await, from_provider);
    assert_eq!(enter_as("alice").await, from_provider);
    browser.wait_for("Another account has it there").await;
    admin.patch(names, json!({"names": {"kim@example.com": "u-1"}})).await.ok();
    assert_includes(&enter_as("kim").await, json!([{"name": "u-1", "source": "admin"}]));
}
