//! Each form stores what was typed, and shows what is stored so that saving it again changes
//! nothing.

use serde_json::json;

use crate::support::{Pages, Site, assert_includes, subject, unique};

/// Opens a page and sends its first card's form as a browser would, untouched.
async fn save_untouched(pages: &Pages, path: &str) {
    let reply = pages.post(path, &pages.get(path).await.as_sent()).await;
    assert_eq!(reply.status, 303, "{path}: {:?}", reply.texts("[role=alert]"));
}

#[tokio::test]
async fn saving_an_untouched_form_changes_nothing() {
    let (Site { app, .. }, _) = Site::start().await;
    let (admin, pages) = (&app.admin, Pages::of(&app.url, "admin").await);
    let (group, gpu) = ("cn=Site Reliability,ou=groups", "requests.nvidia.com/gpu");
    let sign_in = json!({"method": "eks", "cluster_id": "eu", "region": "eu-west-1"});
    let cluster = json!({"labels": {"a.io/b": "c"}, "user_prefix": "oidc:", "platform_namespaces": ["x", "y"], "sign_in": sign_in});
    admin.patch("/clusters/main", cluster).await.ok();
    admin
        .patch(
            "/users/bob",
            json!({"email": "bob@example.com", "groups": [group, "devs"], "auditor": true}),
        )
        .await
        .ok();
    admin
        .patch(
            "/tenants/search",
            json!({"members": ["carol", format!("group:{group}")], "budget": {gpu: 2, "cpu": 1}}),
        )
        .await
        .ok();
    admin
        .put("/settings", json!({"release_grace": "36h", "offered_roles": ["a", "b:c"]}))
        .await
        .ok();
    let profile = json!({
        "quota": {gpu: 1, "pods": 3}, "max_limits": {"memory": "1.5Gi"}, "network": "open", "pod_security": "restricted",
        "annotations": {"example.com/link": "https://example.com/?a=b"}, "allowed_labels": ["a", "example.com/*"],
    });
    admin.put("/profiles/gpu", profile).await.ok();
    let stage = json!({"name": "Two", "required": 2, "approvers": {"users": ["bob", "carol"], "groups": [group], "admins": true}});
    let matches =
        json!({"kinds": ["quota", "access"], "tenants": ["search"], "cluster_labels": {"a": "b"}});
    let workflow = json!({"priority": -3, "match": matches, "when": "author.name != \"<b>\"", "stages": [stage, stage]});
    admin.put("/workflows/two", workflow).await.ok();

    for (resource, edit) in [
        ("/clusters/main", "/edit"),
        ("/users/bob", ""),
        ("/tenants/search", "/edit"),
        ("/settings", ""),
        ("/profiles/gpu", "/edit"),
        ("/workflows/two", ""),
    ] {
        let stored = async || {
            let mut stored = admin.get(resource).await.ok();
            stored.as_object_mut().unwrap().remove("checked_at");
            stored
        };
        let before = stored().await;
        save_untouched(&pages, &format!("{resource}{edit}")).await;
        assert_eq!(stored().await, before);
    }
}

#[tokio::test]
async fn every_kind_is_asked_for_and_edited_through_the_form() {
    let (site, cluster) = Site::start().await;
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    let (own, stray) = (site.namespace("search").await, unique("stray"));
    site.change("quota", &own, json!({"quota": {"pods": 3}})).await;
    cluster.admin().run(&format!("create namespace {stray}")).await.ok();
    let new = "tenant=search&cluster=main&profile=small";
    for (kind, fields, stored) in [
        (
            "namespace",
            &*format!(
                "{new}&namespace={}&labels=team%3Dx&quota=secrets%3D4&expires_in=30d",
                unique("new")
            ),
            json!({"labels": {"team": "x"}, "quota": {"secrets": "4"}, "expires_in": "30d"}),
        ),
        ("quota", "quota.requests.cpu=1500m", json!({"quota": {"requests.cpu": "1.5"}})),
        (
            "access",
            "subject.kind=User&subject.name=bob&role=edit",
            json!({"subject": subject("bob"), "role": "edit"}),
        ),
        (
            "tenant",
            "new_tenant=data&members=group:ml&budget.namespaces=2",
            json!({"tenant": "data", "members": [{"kind": "Group"}]}),
        ),
        (
            "budget",
            "tenant=payments&budget.requests.cpu=9",
            json!({"tenant": "payments", "budget": {"requests.cpu": "9"}}),
        ),
        ("adopt", &format!("{new}&namespace={stray}"), json!({"namespace": stray})),
        ("transfer", "to=payments", json!({"to": "payments"})),
        ("extend", "expires_in=2d", json!({"expires_in": "2d"})),
        ("rollback", "revision=1", json!({"revision": 1})),
        ("release", "keep=on", json!({"keep": true})),
        ("rollout", "new_profile=medium", json!({"profile": "medium"})),
    ] {
        let made = pages
            .post("/requests/new", &format!("kind={kind}&place=main/{own}&reason=r&{fields}"))
            .await;
        assert_eq!(made.status, 303, "{kind}: {:?}", made.texts("[role=alert]"));
        let path = made.headers["location"].to_str().unwrap();
        let request = admin.get(path).await.ok();
        assert_includes(&request, stored);
        assert_eq!(pages.get(path).await.texts("h1"), [request["summary"].as_str().unwrap()]);
        save_untouched(&pages, &format!("{path}/edit")).await;
        assert_eq!(admin.get(path).await.ok()["digest"], request["digest"], "{kind}");
    }
}

#[tokio::test]
async fn a_refused_kubeconfig_is_not_sent_back() {
    let (Site { app, .. }, cluster) = Site::start().await;
    let token = cluster.account.split("token: ").nth(1).unwrap().trim();
    let fields = [("name", "main"), ("kubeconfig", &cluster.account), ("user_prefix", "oidc:")];
    let fields = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let reply = Pages::of(&app.url, "admin").await.post("/new/cluster", &fields).await;
    reply.alerts(409, "The name main is taken.");
    assert_eq!(reply.attributes("[name=user_prefix]", "value"), ["oidc:"]);
    assert!(!reply.text.contains(&token[token.len() - 30..]));
}
