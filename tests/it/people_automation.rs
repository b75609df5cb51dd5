//! Scripts: accounts limited to one tenant, and calls that are safe to retry.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Site, api::Reply, assert_includes, unique};

async fn automation(site: &Site, maker: &Api) -> Api {
    let account = maker.post("/tenants/search/automation", json!({"name": "ci"})).await.ok();
    assert_eq!(account["name"], "ci+search");
    let issued = maker
        .post("/tenants/search/automation/ci+search/tokens", json!({"name": "pipeline"}))
        .await
        .ok();
    Api::new(&site.app.url, issued["token"].as_str().unwrap())
}

async fn post_once(api: &Api, key: &str, body: &Value) -> Reply {
    Reply::to(api.request(Method::POST, "/requests").header("Idempotency-Key", key).json(body))
        .await
}

fn draft(tenant: &str, profile: &str) -> Value {
    let name = unique("once");
    json!({"kind": "namespace", "tenant": tenant, "cluster": "main", "namespace": name, "profile": profile, "reason": "CI"})
}

#[tokio::test]
async fn an_automation_account_acts_only_for_its_tenant() {
    let (site, _) = Site::start().await;
    site.carol
        .post("/tenants/search/automation", json!({"name": "ci"}))
        .await
        .refused(403, "Only an owner");
    let ci = automation(&site, &site.alice).await;

    let applied = site.app.grant(&ci.ask_namespace(json!({})).await.ok()).await;
    assert_eq!(applied["author"], "ci+search");
    assert_includes(&ci.get("/tenants").await.ok(), json!({"items": [{"name": "search"}]}));
    ci.ask_namespace(json!({"tenant": "payments"})).await.refused(404, "no such tenant");
    ci.ask("tenant", "none", json!({"tenant": "own"}))
        .await
        .refused(403, "cannot ask for a tenant");
    ci.post("/tenants/search/automation/ci+search/tokens", json!({"name": "more"}))
        .await
        .refused(403, "Only an owner");
    site.app
        .admin
        .patch("/users/ci+search", json!({"admin": true}))
        .await
        .refused(409, "limited to its tenant");
    site.bob.patch("/tenants/payments", json!({"members": ["ci+search"]})).await.refused_at(
        422,
        "members",
        "automation",
    );

    let id = &site.alice.items("/tenants/search/automation").await[0]["tokens"][0]["id"];
    site.alice.delete(&format!("/tenants/search/automation/ci+search/tokens/{id}")).await.ok();
    ci.get("/me").await.refused(401, "revoked");
}

#[tokio::test]
async fn nobody_approves_their_own_request_through_an_automation_account() {
    let (site, _) = Site::start().await;
    let ci = automation(&site, &site.alice).await;
    let stage =
        json!({"name": "Team", "approvers": {"tenant_owners": true, "users": ["ci+search"]}});
    site.app.admin.put("/workflows/team", json!({"stages": [stage]})).await.ok();

    site.alice
        .approve(&ci.ask_namespace(json!({})).await.ok())
        .await
        .refused(403, "their own request");
    ci.approve(&site.alice.ask_namespace(json!({})).await.ok()).await.refused(403, "waits for");
}

#[tokio::test]
async fn a_retried_post_takes_effect_once() {
    let (mut site, _) = Site::start().await;
    let body = draft("search", "small");
    let replies = join_all((0..8).map(|_| post_once(&site.alice, "deploy-1", &body))).await;
    assert!(
        replies.iter().all(|reply| (reply.status, &reply.text) == (201, &replies[0].text)),
        "{replies:?}"
    );
    assert_eq!(
        replies.iter().filter(|reply| reply.headers.contains_key("idempotent-replayed")).count(),
        7
    );

    site.app.kill();
    site.app.resume().await;
    assert_eq!(post_once(&site.alice, "deploy-1", &body).await.text, replies[0].text);
    assert_eq!(site.alice.items("/requests").await.len(), 1);
}

#[tokio::test]
async fn a_key_belongs_to_one_person_and_one_successful_call() {
    let (site, _) = Site::start().await;
    post_once(&site.alice, "key", &draft("search", "huge")).await.refused_at(
        422,
        "profile",
        "no such profile",
    );
    post_once(&site.alice, "key", &draft("search", "small")).await.ok();
    post_once(&site.alice, "key", &draft("search", "medium"))
        .await
        .refused(422, "used for a different call");
    assert_eq!(
        post_once(&site.bob, "key", &draft("payments", "small")).await.ok()["tenant"],
        "payments"
    );
}
