//! Params of a profile and of a tenant, and newer versions of what ships.

use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, TestApp,
    api::Reply,
    assert_has,
    shortcuts::{assert_includes, at},
    workloads,
};

fn registries(path: &str) -> Value {
    json!({"allowed-registries": {"registries": [path]}})
}

async fn a_tenants_params_go_over_its_profiles(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let alice = cluster.user("alice", &[]);
    let on = json!({"allowed-registries": "deny"});
    let plain = site.namespace_on(cluster, json!({"guardrails": on})).await;
    let fields = json!({"guardrails": on, "guardrail_params": registries("profile.example.com/")});
    let own = site.namespace_on(cluster, fields).await;
    let pulling = |namespace: &str, registry: &str| {
        let mut deployment = workloads::deployment(namespace, "app", 1, json!({}));
        deployment["spec"]["template"]["spec"]["containers"][0]["image"] =
            format!("{registry}.example.com/app:1").into();
        deployment
    };
    let refusal = Some("allowed-registries");
    alice.comes_to(&pulling(&own, "profile"), None).await;
    alice.comes_to(&pulling(&own, "registry"), refusal).await;
    alice.comes_to(&pulling(&plain, "profile"), refusal).await;

    let patch = json!({"guardrail_params": registries("team.example.com/")});
    site.alice.patch("/tenants/search", patch.clone()).await.refused(403, "Only an admin");
    site.app.admin.patch("/tenants/search", patch).await.ok();
    for namespace in [&own, &plain] {
        alice.comes_to(&pulling(namespace, "team"), None).await;
        alice.comes_to(&pulling(namespace, "profile"), refusal).await;
    }
    for (registry, allowed) in [("team", true), ("profile", false)] {
        let preflight =
            site.alice.post(&format!("{}/preflight", at(&own)), pulling(&own, registry)).await;
        assert_eq!(preflight.ok()["objects"][0]["allowed"], allowed, "{registry}");
    }
    site.app.admin.patch("/tenants/search", json!({"guardrail_params": {}})).await.ok();
    alice.comes_to(&pulling(&own, "team"), refusal).await;
}

#[tokio::test]
async fn params_work_natively() {
    Box::pin(a_tenants_params_go_over_its_profiles(NEW)).await;
}

#[tokio::test]
async fn params_work_through_the_webhook() {
    Box::pin(a_tenants_params_go_over_its_profiles(OLD)).await;
}

#[tokio::test]
async fn saving_refuses_a_misspelt_param_and_another_tenants_hostnames() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let set = async |tenant: &str, params: Value| -> Reply {
        admin.patch(&format!("/tenants/{tenant}"), json!({"guardrail_params": params})).await
    };
    let hosts = |pattern: &str| json!({"allowed-hostnames": {"hostnames": [pattern]}});
    set("search", hosts("*.search.example.com")).await.ok();
    set("search", hosts("*.a.search.example.com")).await.ok();
    set("payments", hosts("*.pay.example.com")).await.ok();
    for (params, reason) in [
        (
            hosts("*.search.example.com"),
            "overlaps *.a.search.example.com, which the tenant search has",
        ),
        (json!({"allowed-hostnames": {"hosts": []}}), "It has no param hosts"),
        (json!({"allowed-hostnames": {"hostnames": "a"}}), "must be a list"),
        (json!({"allowed-hosts": {}}), "no such guardrail"),
    ] {
        set("payments", params).await.refused(422, reason);
    }
    for tenants in [json!(["payments"]), json!(["payments", "search"])] {
        let profile =
            json!({"tenants": tenants, "guardrail_params": hosts("www.a.search.example.com")});
        admin.put("/profiles/web", profile).await.refused(422, "which the tenant search has");
    }
}

#[tokio::test]
async fn a_newer_version_is_offered_and_leaves_an_admins_edits() {
    let mut app = TestApp::start().await;
    assert_eq!(app.admin.items("/updates").await, [] as [Value; 0]);
    let shipped = app.admin.get("/guardrails/replica-cap").await.ok();
    let older = r#"'{"description": "Older", "params": {"max": 3}}'"#;
    let sql = format!(
        "set session_replication_role = replica;
        update guardrails set spec = spec || {older} where name = 'replica-cap';
        update shipped_versions set spec = spec || {older} where name = 'replica-cap';
        update profiles set spec = spec - 'allowed_labels' where name = 'small';
        update shipped_versions set spec = spec - 'allowed_labels' where name = 'small';"
    );
    sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&mut app.database().await).await.unwrap();
    app.forget_later_defaults().await;
    app.admin.put("/guardrails/replica-cap", json!({"params": {"max": 7}})).await.ok();
    app.admin.delete("/profiles/preview").await.ok();
    app.kill();
    app.resume().await;
    let admin = &app.admin;
    admin.get("/profiles/preview").await.refused(404, "no such profile");
    assert_eq!(admin.get("/guardrails/replica-cap").await.ok()["description"], "Older");
    let offered = json!([
        {"kind": "guardrail", "name": "replica-cap", "kept": ["params"]},
        {"kind": "profile", "name": "small", "kept": []},
        {"kind": "default", "name": "approved-connections"},
    ]);
    assert_includes(&admin.get("/updates").await.ok(), json!({"items": offered}));
    assert_includes(
        &admin.get("/updates/guardrail/replica-cap").await.ok(),
        json!({"objects": {"failing": 0}}),
    );

    admin.post("/updates/guardrail/replica-cap", json!({"accept": true})).await.ok();
    let pages = crate::support::Pages::of(&app.url, "admin").await;
    let question = pages.question("/updates/profile/small", "main form", "").await;
    assert_has(question.texts("#confirmation").concat(), "small is not offered again");
    admin.post("/updates/profile/small", json!({"accept": false})).await.ok();
    assert_has(pages.get("/").await.text, "See 1 update");
    assert_eq!(pages.post("/updates/default/approved-connections", "accept=on").await.status, 303);
    let merged =
        json!({"revision": 3, "description": shipped["description"], "params": {"max": 7}});
    assert_includes(&admin.get("/guardrails/replica-cap").await.ok(), merged);
    assert_eq!(admin.get("/profiles/small").await.ok()["revision"], 1);
    assert_has(pages.get("/profiles/small").await.text, "approved-connections");
    assert_eq!(admin.items("/updates").await, [] as [Value; 0]);
}
