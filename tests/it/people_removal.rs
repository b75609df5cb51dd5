//! Credentials end with the token or the role that made them, and a removal says only what is so.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::support::{
    Api, Browser, Cluster, NEW, Site, TestApp, app::PASSWORD, assert_has, assert_includes, at,
    oidc::IdentityProvider, pages::Pages, relay::Relay,
};

const CI_TOKENS: &str = "/tenants/search/automation/ci+search/tokens";

fn holder_of(app: &TestApp, issued: &Value) -> Api {
    Api::new(&app.url, issued["token"].as_str().unwrap())
}

async fn token_for(app: &TestApp, name: &str, expires_in: &str) -> Value {
    let body = json!({"name": "brief", "expires_in": expires_in});
    app.admin.new_token(name, PASSWORD, body).await.ok()
}

fn end_of(issued: &Value) -> DateTime<Utc> {
    serde_json::from_value(issued["expires_at"].clone()).unwrap()
}

#[tokio::test]
async fn an_automation_token_ends_with_the_token_that_made_it() {
    let (site, _) = Site::start().await;
    let parent = token_for(&site.app, "alice", "1h").await;
    let alice = holder_of(&site.app, &parent);
    alice.post("/tenants/search/automation", json!({"name": "ci"})).await.ok();
    let child = alice.post(CI_TOKENS, json!({"name": "long", "expires_in": "366d"})).await.ok();
    assert_eq!(end_of(&child), end_of(&parent));

    let pages = Pages::of(&site.app.url, "alice").await;
    let page = pages.post("/tenants/search/automation/ci+search", "name=own&expires_in=366d").await;
    let from_browser = Api::new(&site.app.url, &page.texts("#token")[0]);
    holder_of(&site.app, &child).get("/me").await.ok();
    site.alice.delete(&format!("/tokens/{}", parent["id"])).await.ok();
    holder_of(&site.app, &child).get("/me").await.refused(401, "revoked");
    let kept = &from_browser.items("/tokens").await[0];
    assert!((end_of(kept) - Utc::now()).num_days() >= 365, "{kept}");
}

#[tokio::test]
async fn a_service_account_token_ends_before_the_token_that_took_it_and_a_removal_names_it() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("brief").await;
    cluster.admin().run(&format!("-n {name} create serviceaccount ci")).await.ok();
    let path = format!("{}/tokens", at(&name));
    let ask = json!({"service_account": "ci", "expires_in": "1d"});

    let parent = token_for(&site.app, "alice", "1h").await;
    let taken = holder_of(&site.app, &parent).post(&path, ask.clone()).await.ok();
    assert!(end_of(&taken) <= end_of(&parent), "{}", taken["expires_at"]);
    let too_brief = holder_of(&site.app, &token_for(&site.app, "alice", "9m").await);
    too_brief.post(&path, ask).await.refused(403, "would outlive yours");

    let changed = site.app.admin.patch("/tenants/search", json!({"owners": ["bob"]})).await.ok();
    assert_has(&changed["warnings"], &format!("ServiceAccount ci in main/{name} stays valid"));
}

#[tokio::test]
async fn a_brief_token_sets_no_password_and_no_token_resets_its_own() {
    let app = TestApp::start().await;
    app.user("alice", json!({})).await;
    let brief = holder_of(&app, &token_for(&app, "admin", "1h").await);
    let new = json!({"name": "spare", "password": PASSWORD, "admin": true});
    let reset = || json!({"password": "another password"});
    brief.post("/users", new).await.refused(403, "would outlive it");
    brief.patch("/users/alice", reset()).await.refused(403, "would outlive it");
    app.admin.patch("/users/admin", reset()).await.refused(403, "its own account");
    brief.patch("/users/alice", json!({"groups": ["sre"]})).await.ok();
    Api::sign_in(&app.url, "alice", PASSWORD).await;

    let dana = app.user("dana", json!({"admin": true})).await;
    dana.patch("/users/alice", reset()).await.ok();
    let disabled = app.admin.patch("/users/dana", json!({"disabled": true})).await.ok();
    assert_has(&disabled["warnings"], "These accounts stay, and dana gave each a password: alice.");
}

#[tokio::test]
async fn a_brief_token_makes_no_ingest_token_and_a_removal_names_one_that_stays() {
    let (site, _) = Site::start().await;
    let dana = site.app.user("dana", json!({"admin": true})).await;
    let brief = holder_of(&site.app, &token_for(&site.app, "dana", "1h").await);
    let path = "/clusters/main/audit/token";
    brief.post(path, json!({})).await.refused(403, "would outlive it");
    dana.post(path, json!({})).await.ok();
    let report = site.app.admin.post("/users/dana/offboarding", json!({})).await.ok();
    assert_has(&report["survives"], "The ingest token of the cluster main stays");
}

#[tokio::test]
async fn every_way_of_losing_a_tenant_ends_the_automation_tokens_that_one_made() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let dana = site.app.user("dana", json!({"admin": true})).await;
    let owners = json!({"owners": ["alice", "bob", "carol"]});
    admin.patch("/tenants/search", owners).await.ok();
    // Made in the browser, so that no token of the maker's takes it along.
    let automation = async |maker: &Api, name: &str, tenant: &str| {
        maker.post(&format!("/tenants/{tenant}/automation"), json!({"name": name})).await.ok();
        let path = format!("/tenants/{tenant}/automation/{name}+{tenant}");
        let page = Pages::of(&site.app.url, name).await.post(&path, "name=ci").await;
        Api::new(&site.app.url, &page.texts("#token")[0])
    };
    let elsewhere = automation(&site.bob, "bob", "payments").await;
    for (maker, name, path, change) in [
        (
            &site.bob,
            "bob",
            "/tenants/search",
            json!({"owners": ["alice", "carol"], "members": ["bob"]}),
        ),
        (&site.carol, "carol", "/users/carol", json!({"disabled": true})),
        (&dana, "dana", "/users/dana", json!({"admin": false})),
    ] {
        let script = automation(maker, name, "search").await;
        script.get("/me").await.ok();
        let changed = admin.patch(path, change).await.ok();
        assert_has(&changed["warnings"], &format!("account {name}+search have ended"));
        script.get("/me").await.refused(401, "revoked");
    }
    let script = automation(&site.alice, "alice", "search").await;
    admin.post("/users/alice/offboarding", json!({"successor": "bob"})).await.ok();
    script.get("/me").await.refused(401, "revoked");
    elsewhere.get("/me").await.ok();
}

#[tokio::test]
async fn an_owner_signs_nobody_out_by_adding_and_removing_them() {
    let (site, _) = Site::start().await;
    let named = site.app.user("named", json!({})).await;
    let grouped = site.app.user("grouped", json!({"groups": ["security"]})).await;
    let bystander = site.app.user("bystander", json!({})).await;
    let approvers = json!({"users": ["named"], "groups": ["security"]});
    let workflow = json!({"stages": [{"name": "Review", "approvers": approvers}]});
    site.app.admin.put("/workflows/review", workflow).await.ok();
    let session = Pages::of(&site.app.url, "named").await;

    let members = json!({"members": ["named", "grouped", "bystander"]});
    site.alice.patch("/tenants/search", members).await.ok();
    for approver in [&named, &grouped] {
        approver.ask_namespace(json!({})).await.ok();
    }
    site.alice.patch("/tenants/search", json!({"members": []})).await.ok();
    for person in [&named, &grouped, &bystander] {
        person.get("/me").await.ok();
        person.get("/tenants/search").await.refused(404, "no such tenant");
    }
    assert_eq!(session.get("/inbox").await.status, 200);
}

#[tokio::test]
async fn offboarding_has_ended_only_when_the_cluster_says_so() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let relay = Relay::to(cluster).await;
    let site = app.with_tenants_through(&relay.account).await;
    let admin = &site.app.admin;
    let name = site.namespace("leaver").await;
    let alice = cluster.user("alice", &[]);
    let binds = format!("create rolebindings -n {name}");
    alice.gains(&binds).await;
    for (workflow, users) in [("hers", vec!["alice"]), ("shared", vec!["alice", "bob"])] {
        let stages = json!([{"name": "Review", "approvers": {"users": users}}]);
        admin.put(&format!("/workflows/{workflow}"), json!({"stages": stages})).await.ok();
    }
    let path = "/users/alice/offboarding";
    let stranded = json!([{"name": "hers"}]);
    let preview = admin.get(path).await.ok();
    assert_includes(&preview, json!({"state": "not_started", "workflows": stranded}));

    relay.hold_all();
    let report = admin.post(path, json!({"successor": "carol"})).await.ok();
    let unconfirmed = json!([{"cluster": "main", "namespace": name, "roles": ["admin"]}]);
    let ending = json!({"state": "ending", "unconfirmed": unconfirmed, "workflows": stranded});
    assert_includes(&report, ending.clone());
    assert_has(&report["survives"], &format!("alice may still have admin in main/{name}"));
    assert_eq!(report["survives"].as_array().unwrap().len(), 1, "{}", report["survives"]);
    let pages = Pages::of(&site.app.url, "admin").await;
    let page = pages.get(path).await;
    assert_has(page.texts("#state.warn").concat(), "may still be bound in 1 namespace");
    assert_has(page.texts("#workflows").concat(), "hers: Nobody could satisfy");
    assert_includes(&admin.get(path).await.ok(), ending);

    relay.release();
    admin.sees(path, json!({"state": "ended", "unconfirmed": []})).await;
    assert!(!alice.can(&binds).await);
    assert_has(pages.get(path).await.texts("#state.good").concat(), "alice is offboarded.");
}

#[tokio::test]
async fn a_patch_that_changes_nothing_stores_nothing() {
    let (site, _) = Site::start().await;
    let row_version = async || -> String {
        let sql = "select xmin::text from tenants where name = 'search'";
        sqlx::query_scalar(sql).fetch_one(&mut site.app.database().await).await.unwrap()
    };
    let before = row_version().await;
    for patch in [json!({}), json!({"members": ["carol", "carol", "alice"]})] {
        let tenant = site.alice.patch("/tenants/search", patch).await.ok();
        assert_eq!(tenant["owners"], json!(["alice"]));
    }
    assert_eq!(row_version().await, before);
    assert!(site.app.admin.items("/audit?action=tenant.changed").await.is_empty());
}

#[tokio::test]
async fn a_sign_in_without_the_group_strikes_the_approvals_that_were_given_for_it() {
    let mut provider = IdentityProvider::new();
    let (browser, ()) = tokio::join!(Browser::open(), provider.start(false));
    let app = provider.app(&[]).await;
    let sign_in = async |groups: &[&str]| {
        let claims = json!({"email": "kim@example.com", "email_verified": true, "groups": groups});
        provider.describe("id-1", claims);
        provider.sign_in(&browser, "id-1").await;
        browser.wait_for("API tokens").await;
    };
    let stages = json!([
        {"name": "Finance", "approvers": {"groups": ["finance"]}},
        {"name": "Admin", "approvers": {"admins": true}},
    ]);
    let saved = app.admin.put("/workflows/money", json!({"stages": stages})).await.ok();
    assert_has(&saved["warnings"], "the group finance, in which nobody has signed in lately");

    sign_in(&["finance"]).await;
    let alice = app.user("alice", json!({})).await;
    let request = alice.ask("tenant", "none", json!({"tenant": "maps"})).await.ok();
    let path = format!("/requests/{}", request["id"]);
    browser.goto(&format!("{}{path}", app.url)).await;
    browser.press("Approve").await;
    browser.wait_for("You approved this request.").await;
    let approved_by_kim = |request: &Value| request["stages"].to_string().contains("kim@");
    assert!(approved_by_kim(&alice.reread(&request).await));

    sign_in(&[]).await;
    alice.until(&path, |request| !approved_by_kim(request)).await;
    browser.close().await;
}
