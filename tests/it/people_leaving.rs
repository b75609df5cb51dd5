//! What ends when someone is disabled, removed from a tenant, or offboarded.

use serde_json::json;

use crate::support::{Site, app::PASSWORD, assert_has, assert_includes, at, subject};

#[tokio::test]
async fn disabling_ends_bindings_tokens_and_requests_and_enabling_brings_back_only_membership() {
    let (site, cluster) = Site::start().await;
    let (admin, name, carol) =
        (&site.app.admin, site.namespace("disable").await, cluster.user("carol", &[]));
    site.change("access", &name, json!({"subject": subject("carol"), "role": "admin"})).await;
    let pending = site.carol.ask_namespace(json!({})).await.ok();
    carol.gains(&format!("create rolebindings -n {name}")).await;

    admin.patch("/users/carol", json!({"disabled": true})).await.ok();
    site.carol.get("/me").await.refused(401, "revoked");
    site.carol.new_token("carol", PASSWORD, json!({"name": "t"})).await.refused(401, "wrong");
    carol.loses(&format!("get pods -n {name}")).await;
    assert_eq!(admin.reread(&pending).await["state"], "withdrawn");
    let again = json!({"subject": subject("carol"), "role": "view"});
    site.alice.ask("access", &name, again).await.refused_at(422, "subject", "is disabled");

    admin.patch("/users/carol", json!({"disabled": false})).await.ok();
    carol.gains(&format!("create pods -n {name}")).await;
    assert!(!carol.can(&format!("create rolebindings -n {name}")).await);
    site.carol.get("/me").await.refused(401, "revoked");
}

#[tokio::test]
async fn a_removed_member_loses_bindings_grants_tokens_and_what_they_had_asked_for() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("members").await;
    site.change("access", &name, json!({"subject": subject("carol"), "role": "view"})).await;
    let for_herself = site
        .carol
        .ask("access", &name, json!({"subject": subject("carol"), "role": "admin"}))
        .await
        .ok();
    let by_alice = site
        .alice
        .ask("access", &name, json!({"subject": subject("carol"), "role": "edit"}))
        .await
        .ok();
    let unrelated = site.alice.ask("quota", &name, json!({"quota": {"pods": 5}})).await.ok();
    let dana = site.app.user("dana", json!({"groups": ["devs"]})).await;
    site.carol.patch("/tenants/search", json!({"members": []})).await.refused(403, "Only an owner");
    site.alice.patch("/tenants/search", json!({"members": ["erin"]})).await.refused_at(
        422,
        "members",
        "no account",
    );

    site.alice.patch("/tenants/search", json!({"members": ["group:devs"]})).await.ok();
    site.carol.get("/me").await.refused(401, "revoked");
    cluster.user("carol", &[]).loses(&format!("get pods -n {name}")).await;
    for (request, state) in
        [(for_herself, "withdrawn"), (by_alice, "withdrawn"), (unrelated, "pending")]
    {
        assert_eq!(site.alice.reread(&request).await["state"], state);
    }
    cluster.user("dana", &["devs"]).gains(&format!("create pods -n {name}")).await;
    assert_eq!(dana.get(&at(&name)).await.ok()["tenant"], "search");
}

#[tokio::test]
async fn offboarding_hands_over_and_lists_what_survives() {
    let (site, cluster) = Site::start().await;
    let (admin, name, alice) =
        (&site.app.admin, site.namespace("leaver").await, cluster.user("alice", &[]));
    admin.patch("/users/alice", json!({"groups": ["sre"]})).await.ok();
    site.change(
        "access",
        &name,
        json!({"subject": {"kind": "Group", "name": "sre"}, "role": "view"}),
    )
    .await;
    site.change(
        "access",
        &name,
        json!({"subject": {"kind": "ServiceAccount", "name": "ci"}, "role": "edit"}),
    )
    .await;
    site.alice.post("/tenants/search/automation", json!({"name": "bot"})).await.ok();
    site.lift(&name, "own-service-accounts").await;
    alice
        .run(&format!("-n {name} create rolebinding spare --clusterrole=view --user=alice"))
        .await
        .ok();
    admin.finds("/access?user=alice", json!({"binding": "spare"})).await;

    let path = "/users/alice/offboarding";
    admin.post(path, json!({})).await.refused_at(422, "successor", "only owner of search");
    assert_eq!(site.alice.get("/me").await.ok()["disabled"], false);
    let report = admin.post(path, json!({"successor": "carol"})).await.ok();
    assert_eq!(report["owns"], json!(["search"]));
    for survivor in [
        "The group sre",
        "The binding spare",
        &format!("ServiceAccount {name}/ci"),
        "account bot+search",
    ] {
        assert_has(&report["survives"], survivor);
    }

    site.alice.get("/me").await.refused(401, "revoked");
    assert_includes(
        &site.carol.get("/tenants/search").await.ok(),
        json!({"owners": ["carol"], "members": []}),
    );
    alice.loses(&format!("create pods -n {name}")).await;
    cluster.user("carol", &[]).gains(&format!("create rolebindings -n {name}")).await;
}
