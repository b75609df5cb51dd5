//! What a site does with the release before it is recorded.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, Site, app::PASSWORD, at, operator::TestOperator, receiver::Receiver, subject,
};

/// The longest that a duration can be.
const LONG: &str = "3650d";

/// Returns everyone who has a token.
pub async fn play(
    site: &Site,
    cluster: &Cluster,
    receiver: &Receiver,
) -> BTreeMap<&'static str, Api> {
    let people = people(site).await;
    configure(site, receiver).await;
    operators(site).await;
    grants(site).await;
    lives(site, cluster).await;
    closed_requests(site).await;
    pending_requests(site, cluster).await;
    requests_from_denials(site, cluster).await;
    people
}

async fn people(site: &Site) -> BTreeMap<&'static str, Api> {
    let Site { app, alice, bob, carol } = site;
    let with_token = |issued: Value| Api::new(&app.url, issued["token"].as_str().unwrap());
    app.user("dave", json!({"groups": ["sre"]})).await;
    app.user("erin", json!({})).await;
    app.admin.patch("/users/erin", json!({"disabled": true})).await.ok();
    alice.post("/tenants/search/automation", json!({"name": "ci"})).await.ok();
    let tokens = "/tenants/search/automation/ci+search/tokens";
    let automation = alice.post(tokens, json!({"name": "deploys"})).await.ok();
    let read_only = json!({"name": "reports", "read_only": true});
    BTreeMap::from([
        ("admin", app.admin.clone()),
        ("ada", app.user("ada", json!({"admin": true})).await),
        ("alice", alice.clone()),
        ("auditor", app.user("auditor", json!({"auditor": true})).await),
        ("bob", bob.clone()),
        ("carol", with_token(carol.new_token("carol", PASSWORD, read_only).await.ok())),
        ("ci+search", with_token(automation)),
    ])
}

async fn configure(site: &Site, receiver: &Receiver) {
    let admin = &site.app.admin;
    set_request_expiry(site, LONG).await;
    site.set_budget(json!({"requests.cpu": 64, "namespaces": 30})).await;
    let members = json!([subject("carol"), {"kind": "Group", "name": "search-team"}]);
    admin.patch("/tenants/search", json!({"members": members})).await.ok();
    admin.put("/guardrails/replica-cap", json!({"params": {"max": 30}})).await.ok();
    site.profile("strict", json!({"guardrails": {"replica-cap": "deny"}})).await;
    let channel = json!({
        "name": "tickets", "kind": "webhook", "url": receiver.url("/tickets"),
        "secret": "a secret for tests only",
    });
    admin.post("/channels", channel).await.ok();
}

async fn set_request_expiry(site: &Site, expiry: &str) {
    let settings =
        json!({"request_expiry": expiry, "release_grace": LONG, "denial_retention": LONG});
    site.app.admin.put("/settings", settings).await.ok();
}

fn operator(name: &str) -> TestOperator {
    let group = format!("{name}.example.org");
    TestOperator { name: format!("{name}-operator"), home: format!("{name}-operators"), group }
}

async fn operators(site: &Site) {
    for name in ["cache", "queue", "mail"] {
        site.upload(name, &operator(name).manifest()).await;
        let fields = json!({"rbac_only": name != "cache"});
        site.app.grant(&site.ask_about("install", name, fields).await.ok()).await;
    }
    site.app.grant(&site.ask_about("uninstall", "mail", json!({})).await.ok()).await;
}

async fn grants(site: &Site) {
    let in_shop = async |kind, fields| site.change(kind, "shop", fields).await;
    let access =
        |name, role, span| json!({"subject": subject(name), "role": role, "expires_in": span});
    in_shop("namespace", json!({"profile": "strict", "labels": {"team": "search"}})).await;
    in_shop("access", access("dave", "view", Some("1s"))).await;
    site.alice.finds("/audit", json!({"action": "grant.ended"})).await;
    let revoked = in_shop("access", access("bob", "admin", None)).await;
    site.alice.delete(&format!("{}/grants/{}", at("shop"), revoked["id"])).await.ok();
    in_shop("access", access("bob", "view", None)).await;
    in_shop("access", access("dave", "edit", Some(LONG))).await;
    in_shop("exception", json!({"guardrail": "replica-cap", "expires_in": LONG})).await;
    in_shop("permission", json!({"subject": subject("bob"), "rules": reading("secrets")})).await;
    in_shop("operator", json!({"operator": "cache"})).await;
    let wide = json!({
        "subject": operator("cache").subject(), "rules": reading("nodes"), "cluster_wide": true,
        "expires_in": LONG,
    });
    in_shop("permission", wide).await;
}

fn reading(resource: &str) -> Value {
    json!([{"apiGroups": [""], "resources": [resource], "verbs": ["get", "list"]}])
}

async fn lives(site: &Site, cluster: &Cluster) {
    let Site { app, alice, .. } = site;
    let small = || json!({"profile": "small"});
    for name in ["tuned", "released", "let-go", "moved", "moving", "leaving", "stuck"] {
        site.change("namespace", name, small()).await;
    }
    site.change("quota", "tuned", json!({"quota": {"requests.cpu": 3}})).await;
    site.change("rollback", "tuned", json!({"revision": 1})).await;
    site.change("extend", "tuned", json!({"expires_in": LONG})).await;
    alice.put(&format!("{}/protection", at("tuned")), json!({"protected": true})).await.ok();
    let own_binding = "-n released create rolebinding own --clusterrole=edit --user=dave";
    cluster.admin().run(own_binding).await.ok();
    site.change("release", "released", json!({})).await;
    site.change("release", "let-go", json!({"keep": true})).await;
    site.change("namespace", "ended", json!({"profile": "small", "expires_in": "1s"})).await;
    alice.sees(&at("ended"), json!({"state": "frozen"})).await;

    app.admin.patch("/tenants/payments", json!({"owners": ["alice", "bob"]})).await.ok();
    site.change("transfer", "moved", json!({"to": "payments"})).await;
    for name in ["observed", "controlled"] {
        cluster.admin().run(&format!("create namespace {name}")).await.ok();
        let request = app.admin.ask("adopt", name, small()).await.ok();
        Api::sign_in(&app.url, "ada", PASSWORD).await.approve(&request).await.ok();
        app.admin.wait_for(&request, "applied").await;
    }
    site.change("rollout", "controlled", json!({"controls": ["quota", "access"]})).await;
    app.grant(&about_tenant(alice, "tenant", "maps", 4).await).await;
    app.grant(&about_tenant(alice, "budget", "maps", 6).await).await;
}

async fn about_tenant(author: &Api, kind: &str, tenant: &str, cpu: u32) -> Value {
    let budget = json!({"requests.cpu": cpu});
    let body = json!({"kind": kind, "tenant": tenant, "budget": budget, "reason": "A test"});
    author.post("/requests", body).await.ok()
}

async fn closed_requests(site: &Site) {
    let ask =
        async |name| site.carol.ask("namespace", name, json!({"profile": "small"})).await.ok();
    site.app.admin.answer(&ask("rejected").await, "reject", "Use shop").await.ok();
    site.carol.answer(&ask("withdrawn").await, "withdraw", "Not needed").await.ok();
    set_request_expiry(site, "1s").await;
    site.carol.wait_for(&ask("expired").await, "expired").await;
    set_request_expiry(site, LONG).await;
}

/// One of each kind. None changes what another does, so all can be approved in turn.
async fn pending_requests(site: &Site, cluster: &Cluster) {
    let Site { app, alice, carol, .. } = site;
    let stages = json!([
        {"name": "Team", "approvers": {"tenant_owners": true}},
        {"name": "Platform", "approvers": {"groups": ["sre"], "admins": true}},
    ]);
    let workflow = json!({
        "priority": 5, "match": {"kinds": ["access", "quota"], "tenants": ["search"]},
        "when": "!author.owner", "stages": stages,
    });
    app.admin.put("/workflows/two-stages", workflow).await.ok();
    for (kind, fields) in [
        ("access", json!({"subject": subject("dave"), "role": "admin", "expires_in": "8h"})),
        ("quota", json!({"quota": {"requests.cpu": 2}})),
    ] {
        alice.approve(&carol.ask(kind, "shop", fields).await.ok()).await.ok();
    }

    let questioned = carol.ask("namespace", "new", json!({"profile": "medium"})).await.ok();
    alice.answer(&questioned, "comments", "We need it for the sale").await.ok();
    app.admin.answer(&questioned, "request-changes", "Would small do?").await.ok();
    let controls = ["quota", "pod_security", "network", "access"];
    for (kind, name, fields) in [
        ("permission", "shop", json!({"subject": subject("dave"), "rules": reading("events")})),
        ("exception", "shop", json!({"guardrail": "no-node-ports", "expires_in": "7d"})),
        ("operator", "controlled", json!({"operator": "cache"})),
        ("rollback", "tuned", json!({"revision": 2})),
        ("extend", "tuned", json!({"forever": true})),
        ("rollout", "observed", json!({"controls": controls})),
        ("transfer", "moving", json!({"to": "payments"})),
        ("release", "leaving", json!({"keep": true})),
    ] {
        alice.ask(kind, name, fields).await.ok();
    }
    cluster.admin().run("create namespace found").await.ok();
    app.admin.ask("adopt", "found", json!({"profile": "small"})).await.ok();
    about_tenant(alice, "tenant", "ads", 2).await;
    about_tenant(alice, "budget", "maps", 8).await;
    site.ask_about("install", "mail", json!({})).await.ok();
    site.ask_about("uninstall", "queue", json!({})).await.ok();

    let declared = json!({
        "apiVersion": "leasehold.dev/v1", "kind": "Namespace", "metadata": {"name": "from-git"},
        "spec": {"tenant": "search", "cluster": "main", "profile": "small"},
    });
    alice.post("/apply", json!({"manifest": declared.to_string()})).await.ok();
}

async fn requests_from_denials(site: &Site, cluster: &Cluster) {
    cluster.user("bob", &[]).run("-n stuck get pods").await.refused("forbidden");
    let audited = site.ships_until(cluster, "stuck", "/denials", json!({"kind": "rbac"})).await;
    let text = "pods \"web\" is forbidden: exceeded quota: leasehold, requested: requests.cpu=2, \
                  used: requests.cpu=0, limited: requests.cpu=1";
    site.alice.post(&format!("{}/denials", at("stuck")), json!({"text": text})).await.ok();
    let pasted = site.alice.finds("/denials", json!({"kind": "quota"})).await;
    for denial in [audited, pasted] {
        let path = format!("/denials/{}/request", denial["id"]);
        site.alice.post(&path, json!({"reason": "It is stuck"})).await.ok();
    }
}
