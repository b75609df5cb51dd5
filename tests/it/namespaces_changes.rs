//! Transfers, rollbacks and roll-outs.

use serde_json::json;

use crate::support::{Site, TestApp, assert_has, assert_includes, at, subject};

#[tokio::test]
async fn a_transfer_moves_access_and_charge_and_voids_the_old_tenants_requests() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("moved").await);
    site.change("access", &name, json!({"subject": subject("guest"), "role": "view"})).await;
    let pending = site.carol.ask("quota", &name, json!({"quota": {"pods": 30}})).await.ok();
    let to = json!({"to": "payments"});
    site.alice.ask("transfer", &name, to.clone()).await.refused(403, "must own both tenants");
    admin.patch("/tenants/payments", json!({"budget": {"requests.cpu": "500m"}})).await.ok();
    let dana = site.app.user("dana", json!({"admin": true})).await;
    dana.ask("transfer", &name, to.clone()).await.refused(422, "the budget has 500m of 500m left");
    admin.patch("/tenants/payments", json!({"budget": {"requests.cpu": 1}})).await.ok();

    site.lift(&name, "own-service-accounts").await;
    let side_door =
        format!("-n {name} create rolebinding side-door --clusterrole=view --user=friend");
    cluster.user("alice", &[]).run(&side_door).await.ok();
    site.alice.finds("/access", json!({"binding": "side-door"})).await;
    let moved = site.app.grant(&dana.ask("transfer", &name, to).await.ok()).await;
    assert_has(&moved["warnings"], "did not make stay: side-door (view for friend).");
    for (user, can) in [("alice", false), ("carol", false), ("guest", false), ("bob", true)] {
        assert_eq!(
            cluster.user(user, &[]).can(&format!("list pods -n {name}")).await,
            can,
            "{user}"
        );
    }
    site.bob.finds("/access", json!({"binding": "side-door"})).await;
    let policy = cluster.admin().get(&format!("-n {name} networkpolicy leasehold-isolation")).await;
    assert_has(&policy["spec"], r#""leasehold.dev/tenant":"payments""#);
    assert_eq!(site.carol.reread(&pending).await["state"], "withdrawn");
    site.alice.get(&at(&name)).await.refused(404, "no such namespace");
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"], json!({}));
    assert_eq!(site.bob.get("/tenants/payments").await.ok()["charged"]["requests.cpu"], "1");
}

#[tokio::test]
async fn a_rollback_returns_quota_and_profile_within_the_budget_and_never_access() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace_with(json!({"quota": {"requests.cpu": 3}})).await;
    let grant =
        site.change("access", &name, json!({"subject": subject("bob"), "role": "edit"})).await;
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    site.app
        .admin
        .patch("/tenants/search", json!({"owners": ["carol"], "members": ["alice"]}))
        .await
        .ok();
    site.change("rollout", &name, json!({"profile": "medium", "quota": {"requests.cpu": 2}})).await;
    site.set_budget(json!({"requests.cpu": 2})).await;
    site.alice.sees("/tenants/search", json!({"over_budget": false})).await;

    site.alice.ask("rollback", &name, json!({"revision": 99})).await.refused_at(
        422,
        "revision",
        "no such revision",
    );
    site.alice
        .ask("rollback", &name, json!({"revision": 2}))
        .await
        .refused(422, "the budget has 0 of 2 left");
    site.set_budget(json!({"requests.cpu": 3})).await;
    site.change("rollback", &name, json!({"revision": 2})).await;

    assert_eq!(site.alice.get(&at(&name)).await.ok()["profile"], "small");
    let live = cluster.admin().get(&format!("-n {name} quota,limitrange")).await;
    let limits = json!({"spec": {"limits": [{"default": {"memory": "512Mi"}}]}});
    assert_includes(
        &live["items"],
        json!([{"spec": {"hard": {"requests.cpu": "3", "pods": "20"}}}, limits]),
    );
    assert!(!cluster.user("bob", &[]).can(&format!("list pods -n {name}")).await);
    assert!(!cluster.user("alice", &[]).can(&format!("create rolebindings -n {name}")).await);
}

#[tokio::test]
async fn a_profile_edit_shows_its_impact_and_changes_nothing_until_it_is_rolled_out() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("pinned").await);
    let mut spec = admin.get("/profiles/small").await.ok()["spec"].take();
    spec["quota"]["pods"] = "10".into();
    let impact = json!([{"namespace": name, "pinned": 1, "details": ["The quota for pods goes from 20 to 10."]}]);
    assert_includes(
        &admin.post("/profiles/small/impact", spec.clone()).await.ok()["items"],
        impact.clone(),
    );
    assert!(admin.items("/profiles/small/impact").await.is_empty());

    assert_eq!(admin.put("/profiles/small", spec).await.ok()["revision"], 2);
    assert_includes(&site.alice.items("/profiles/small/impact").await.into(), impact);
    assert!(site.bob.items("/profiles/small/impact").await.is_empty());
    site.change("quota", &name, json!({"quota": {"requests.cpu": 2}})).await;
    let hard = async || {
        cluster.admin().get(&format!("-n {name} quota leasehold")).await["spec"]["hard"].take()
    };
    assert_eq!(hard().await["pods"], "20");

    let dana = site.app.user("dana", json!({"admin": true})).await;
    let opened = dana.post("/profiles/small/rollouts", json!({"reason": "Fewer pods"})).await.ok();
    site.app.grant(&dana.reread(&json!({"id": opened["items"][0]["request"]})).await).await;
    assert_includes(&hard().await, json!({"pods": "10", "requests.cpu": "2"}));
    assert_eq!(site.alice.get(&at(&name)).await.ok()["profile_revision"], 2);
    assert!(admin.items("/profiles/small/impact").await.is_empty());
}

#[tokio::test]
async fn a_profile_whose_defaults_would_refuse_every_pod_is_refused() {
    let app = TestApp::start().await;
    let put = async |spec| app.admin.put("/profiles/odd", spec).await;
    let above = json!({"default_requests": {"cpu": "2"}, "default_limits": {"cpu": "1"}});
    put(above).await.refused_at(422, "default_requests.cpu", "no plain pod would start");
    put(json!({"default_limits": {"memory": "0"}})).await.refused_at(
        422,
        "default_limits.memory",
        "Zero",
    );
    put(json!({"allowed_labels": ["pod-security.kubernetes.io/*"]})).await.refused_at(
        422,
        "allowed_labels",
        "reserved",
    );
}
