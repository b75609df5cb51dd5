//! A name that stands for nothing is refused, or warned about for as long as it does.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, assert_includes, pages::Pages, unique};

fn by_bob() -> Value {
    json!([{"name": "Review", "approvers": {"users": ["bob"]}}])
}

/// As a database may hold it from before it was checked.
async fn store_unchecked(site: &Site, name: &str, spec: Value) {
    let insert = sqlx::query("insert into workflows values ($1, $2)").bind(name).bind(spec);
    insert.execute(&mut site.app.database().await).await.unwrap();
}

#[tokio::test]
async fn a_mistyped_tenant_is_refused_unless_it_is_on_its_way() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let for_tenant = |name: &str| json!({"match": {"tenants": [name]}, "stages": by_bob()});
    let refusal = admin.put("/workflows/large", for_tenant("serach")).await;
    refusal.refused_at(422, "match.tenants", "There is no tenant serach");
    admin.put("/workflows/installs", for_tenant("leasehold")).await.ok();

    let request = site.alice.ask("tenant", "none", json!({"tenant": "ml"})).await.ok();
    let saved = admin.put("/workflows/large", for_tenant("ml")).await.ok();
    assert_has(&saved["warnings"], "names the tenant ml, which does not exist");
    admin.approve(&request).await.ok();
    assert_eq!(admin.get("/workflows/large").await.ok()["warnings"], json!([]));

    store_unchecked(&site, "old", for_tenant("mll")).await;
    let stored = admin.get("/workflows/old").await.ok();
    assert_has(&stored["warnings"], "the tenant mll");
    assert_has(&admin.put("/workflows/old", stored).await.ok()["warnings"], "the tenant mll");
}

#[tokio::test]
async fn a_file_is_checked_alike_in_a_dry_run_and_may_declare_the_tenant_that_it_names() {
    let (site, _) = Site::start().await;
    let object = |kind: &str, name: &str, spec: Value| {
        let metadata = json!({"name": name});
        json!({"apiVersion": "leasehold.dev/v1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let stages = json!([{"name": "Review", "approvers": {"users": ["bob", "erin"]}}]);
    let workflow = |tenant: &str| {
        object("Workflow", tenant, json!({"match": {"tenants": [tenant]}, "stages": stages}))
    };
    let tenant = object("Tenant", "ml", json!({"owners": ["bob"]}));
    let manifest = format!("{}\n---\n{}\n---\n{tenant}", workflow("ml"), workflow("mll"));
    let warning = "Warning: The stage “Review” names the user erin, who has no account.";
    for (dry_run, outcome) in [(true, "created"), (false, "created"), (false, "unchanged")] {
        let body = json!({"manifest": manifest, "dry_run": dry_run});
        let objects = site.app.admin.post("/apply", body).await.ok()["items"].take();
        assert_includes(&objects[1], json!({"name": "ml", "outcome": outcome, "detail": warning}));
        assert_eq!(objects[2]["outcome"], "refused");
        assert_has(&objects[2]["detail"], "There is no tenant mll");
    }
}

#[tokio::test]
async fn every_other_name_is_warned_about_until_it_is_there() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let approvers = json!({"users": ["erin"], "groups": ["sre"], "admins": true});
    let workflow = json!({
        "match": {"cluster_labels": {"env": "prod"}},
        "when": "request.tenant in ['search', 'ml'] && cluster.name != 'edge' \
                 && request.resulting_profile != 'huge' && request.role != 'deploy'",
        "stages": [{"name": "Review", "approvers": approvers}],
    });
    let saved = admin.put("/workflows/w", workflow).await.ok();
    let pages = Pages::of(&site.app.url, "admin").await;
    let list = pages.get("/workflows").await.texts(".warn").concat();
    let editor = pages.get("/workflows/w").await.texts(".warn").concat();
    let named = [
        "label env=prod",
        "tenant ml",
        "cluster edge",
        "profile huge",
        "role deploy",
        "user erin",
        "group sre",
    ];
    assert_eq!(saved["warnings"].as_array().unwrap().len(), named.len(), "{saved}");
    for name in named {
        for shown in [&saved["warnings"].to_string(), &list, &editor] {
            assert_has(shown, &format!("names the {name},"));
        }
    }

    site.app.user("erin", json!({"groups": ["sre"]})).await;
    admin.patch("/clusters/main", json!({"labels": {"env": "prod"}})).await.ok();
    admin.post("/tenants", json!({"name": "ml", "owners": ["erin"]})).await.ok();
    admin.put("/profiles/huge", json!({})).await.ok();
    admin.put("/settings", json!({"offered_roles": ["deploy"]})).await.ok();
    let left = ["Its condition names the cluster edge, which does not exist."];
    assert_eq!(admin.get("/workflows/w").await.ok()["warnings"], json!(left));
}

#[tokio::test]
async fn ordering_amounts_as_text_is_refused_and_where_it_is_stored_never_eases_approval() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    site.set_budget(json!({})).await;
    let cpu = "request.resulting_quota['requests.cpu']";
    let large = json!({"priority": 2, "when": format!("{cpu} > '8'"), "stages": by_bob()});
    let right_form = format!("quantity({cpu}).isGreaterThan(quantity('8'))");
    admin.put("/workflows/large", large.clone()).await.refused_at(422, "when", &right_form);
    let misspelt = json!({"when": "has(request.rol)", "stages": by_bob()});
    admin.put("/workflows/large", misspelt).await.refused_at(422, "when", "has no field rol");

    let sixteen = || site.alice.ask_namespace(json!({"quota": {"requests.cpu": "16"}}));
    let small = json!({"priority": 1, "when": format!("{cpu} < '8'"), "stages": []});
    store_unchecked(&site, "small", small).await;
    assert_includes(&sixteen().await.ok(), json!({"state": "pending", "workflow": null}));

    store_unchecked(&site, "large", large).await;
    admin.put("/workflows/rest", json!({"stages": []})).await.ok();
    let request = sixteen().await.ok();
    assert_includes(&request, json!({"state": "pending", "workflow": "large"}));
    assert_has(&request["warnings"], "orders an amount as text");
    assert_has(&admin.get("/workflows/large").await.ok()["warnings"], &right_form);
}

#[tokio::test]
async fn an_offered_role_that_a_cluster_lacks_is_warned_about_until_it_is_there() {
    let (site, cluster) = Site::start().await;
    let admin = &site.app.admin;
    let role = unique("deploy");
    let warning = format!("The cluster main has no ClusterRole {role}.");
    let saved = admin.put("/settings", json!({"offered_roles": [role, "view"]})).await.ok();
    assert_has(&saved["warnings"], &warning);
    assert_has(&admin.put("/settings", saved).await.ok()["warnings"], &warning);
    let page = Pages::of(&site.app.url, "admin").await.get("/settings").await;
    assert_has(page.texts(".warn").concat(), &warning);

    cluster
        .admin()
        .run(&format!("create clusterrole {role} --verb=get --resource=pods"))
        .await
        .ok();
    assert_eq!(admin.get("/settings").await.ok()["warnings"], json!([]));
}

#[tokio::test]
async fn a_tenant_that_a_cluster_is_open_to_is_warned_about_until_it_is_there() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let warning = "open to the tenant ml, which does not exist";
    let saved = admin.patch("/clusters/main", json!({"tenants": ["search", "ml"]})).await.ok();
    assert_has(&saved["warnings"], warning);
    assert_has(&admin.get("/clusters/main").await.ok()["warnings"], warning);
    let page = Pages::of(&site.app.url, "admin").await.get("/clusters/main").await;
    assert_has(page.texts(".warn").concat(), warning);
    assert_eq!(site.alice.get("/clusters/main").await.ok()["warnings"], json!([]));

    admin.post("/tenants", json!({"name": "ml", "owners": ["bob"]})).await.ok();
    assert_eq!(admin.get("/clusters/main").await.ok()["warnings"], json!([]));
}
