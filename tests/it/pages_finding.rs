//! Finding one's way: the search, paging, the first-run checklist and the API's reference.

use leasehold::{sandbox::free_port, web::api::document};
use serde_json::{Value, json};

use crate::support::{
    Cluster, OLD, Pages, Site, TestApp, assert_has, assert_includes, guardrails::webhook_address,
};

#[tokio::test]
async fn one_search_finds_what_the_caller_can_see() {
    let (site, _) = Site::start().await;
    let name = site.namespace("indexer").await;
    let more = site
        .alice
        .ask("quota", &name, json!({"quota": {"pods": 9}, "reason": "100% Black Friday"}))
        .await
        .ok();
    let counts = |found: Value| {
        ["tenants", "namespaces", "requests"].map(|of| found[of]["items"].as_array().unwrap().len())
    };
    for (words, expected) in [
        ("SEAR", [1, 1, 2]),
        ("dexer+main", [0, 1, 2]),
        ("alice", [1, 0, 2]),
        ("friday+black", [0, 0, 1]),
        ("%25", [0, 0, 1]),
        ("_", [0, 0, 0]),
        (&format!("%23{}", more["id"]), [0, 0, 1]),
        ("", [0, 0, 0]),
    ] {
        // An admin's search goes through the index, and a member's through their own rows.
        for caller in [&site.carol, &site.app.admin] {
            let found = caller.get(&format!("/search?q={words}")).await.ok();
            assert_eq!(counts(found), expected, "{words}");
        }
        assert_eq!(
            counts(site.bob.get(&format!("/search?q={words}")).await.ok()),
            [0; 3],
            "{words}"
        );
    }

    let edit = json!({
        "kind": "quota", "tenant": "search", "cluster": "main", "namespace": name,
        "quota": {"pods": 9}, "reason": "Größere Last",
    });
    site.alice.put(&format!("/requests/{}", more["id"]), edit).await.ok();
    for (words, expected) in [("friday", 0), ("größere", 1), ("ößer+la", 1)] {
        let found = site.app.admin.items(&format!("/requests?q={words}")).await;
        assert_eq!(found.len(), expected, "{words}");
    }
    // One row is enough for this page, so the index is left out.
    let newest = site.app.admin.items("/requests?q=search&limit=1").await;
    assert_eq!(newest[0]["id"], more["id"]);

    for number in 0..10 {
        site.app
            .admin
            .post("/tenants", json!({"name": format!("squad-{number}"), "owners": ["bob"]}))
            .await
            .ok();
    }
    let pages = Pages::of(&site.app.url, "admin").await;
    let found = pages.get("/search?q=squad").await;
    assert_eq!(found.texts("main tbody tr").len(), 8);
    let first =
        pages.get(&format!("{}&limit=6", found.attributes("main header a", "href")[0])).await;
    let second = pages.get(&first.attributes("[rel=next]", "href")[0]).await;
    assert_eq!(second.texts("main tbody a"), ["squad-6", "squad-7", "squad-8", "squad-9"]);
    assert_eq!(
        pages.get(&second.attributes(".pager a", "href")[0]).await.texts("main tbody a"),
        first.texts("main tbody a")
    );
    assert_has(pages.get("/search?q=%3Cb%3Enothing").await.texts("main").concat(), "“<b>nothing”");
}

#[tokio::test]
async fn every_list_is_paged() {
    let fixed = ["/setup", "/operators/{operator}/crds"];
    for (route, item) in document()["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(route, _)| !fixed.contains(&route.as_str()))
    {
        let is_list = item["get"]["responses"]["200"].to_string().contains("schemas/Page_");
        assert!(
            !is_list || item["get"]["parameters"].to_string().contains(r#""name":"cursor""#),
            "{route}"
        );
    }
    let app = TestApp::start().await;
    crate::support::Api::sign_in(&app.url, "admin", crate::support::app::PASSWORD).await;
    let first = app.admin.get("/tokens?limit=1").await.ok();
    let second = app
        .admin
        .get(&format!("/tokens?limit=1&cursor={}", first["next"].as_str().unwrap()))
        .await
        .ok();
    assert_includes(
        &json!([first, second]),
        json!([{"items": [{"id": 2}]}, {"items": [{"id": 1}], "next": null}]),
    );
}

#[tokio::test]
async fn the_checklist_leads_from_nothing_to_a_first_tenant() {
    let (mut app, cluster) =
        tokio::join!(TestApp::start_with(free_port().unwrap(), &[]), Cluster::shared(OLD));
    let (admin, pages) = (app.admin.clone(), Pages::of(&app.url, "admin").await);
    let states = |states: [&str; 5]| json!({"items": states.map(|state| json!({"state": state}))});
    admin.sees("/setup", states(["todo", "todo", "optional", "todo", "todo"])).await;
    assert_eq!(
        pages.get("/").await.attributes(".checklist a", "href"),
        ["/new/cluster", "/new/user?admin=on", "/new/tenant"]
    );

    admin.post("/clusters", json!({"name": "old", "kubeconfig": cluster.account})).await.ok();
    admin
        .until("/setup", |steps| {
            steps["items"][1]["detail"].to_string().contains("set LEASEHOLD_WEBHOOK_LISTEN")
        })
        .await;
    assert_eq!(pages.get("/").await.attributes("#step-webhook a", "href"), ["/clusters/old"]);
    app.kill();
    app.set("LEASEHOLD_WEBHOOK_LISTEN", &webhook_address());
    app.resume().await;
    let steps = admin.sees("/setup", states(["done", "done", "optional", "todo", "todo"])).await;
    assert_has(&steps["items"][1]["detail"], "from old");

    let stage = json!({"name": "Lead", "approvers": {"users": ["lead"]}});
    admin.put("/workflows/lead", json!({"stages": [stage]})).await.ok();
    assert_eq!(admin.items("/setup").await[3]["state"], "todo", "lead has no account");
    assert_has(&admin.items("/setup").await[4]["detail"], "needs an account first");
    app.user("lead", json!({})).await;
    assert_eq!(admin.items("/setup").await[3]["state"], "done");
    admin.delete("/workflows/lead").await.ok();
    let form = pages.get("/new/user?admin=on").await;
    assert_eq!(form.attributes("input[checked]", "name"), ["admin"]);

    app.user("second", json!({"admin": true})).await;
    admin.post("/tenants", json!({"name": "first", "owners": ["second"]})).await.ok();
    admin.sees("/setup", states(["done", "done", "optional", "done", "done"])).await;
    assert_eq!(pages.get("/").await.texts(".checklist"), [""; 0]);
    assert_has(
        pages.get("/setup").await.texts("#step-single_sign_on").concat(),
        "/sign-in/oidc/callback",
    );
}

#[tokio::test]
async fn the_reference_has_every_route_and_no_link_that_leads_nowhere() {
    let app = TestApp::start().await;
    let pages = Pages::stranger(&app.url).await;
    let links = pages.get("/api/docs").await.attributes("a.route", "href");
    let routes: usize = document()["paths"]
        .as_object()
        .unwrap()
        .values()
        .map(|item| item.as_object().unwrap().len())
        .sum();
    assert_eq!(links.len(), routes);
    let places: Vec<_> = links.iter().map(|link| link.split_once('#').unwrap()).collect();
    for on_page in places.chunk_by(|first, second| first.0 == second.0) {
        let page = pages.get(on_page[0].0).await;
        let (ids, inner) = (page.attributes("[id]", "id"), page.attributes("a[href^='#']", "href"));
        for target in on_page.iter().map(|(_, id)| *id).chain(inner.iter().map(|link| &link[1..])) {
            assert!(ids.iter().any(|id| id == target), "{} lacks {target}", on_page[0].0);
        }
    }
    assert_has(
        pages.get("/api/docs/requests").await.texts("#NamespaceAsk").concat(),
        "map of Quantity",
    );
    pages.get("/api/docs/nothing").await.alerts(404, "There is no such subject");
}
