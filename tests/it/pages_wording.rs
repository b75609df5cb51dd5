//! Pages speak in their reader's words, and say only what is so.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::support::{
    Browser, Pages, Site, TestApp, assert_has, assert_includes, eventually, operator::TestOperator,
    subject,
};

#[tokio::test]
async fn an_empty_form_names_every_fault_by_its_label() {
    let (site, _) = Site::start().await;
    let pages = Pages::of(&site.app.url, "admin").await;
    site.namespace("worded").await;
    for (page, labels) in [
        ("/new/user", &["Name", "Password"][..]),
        ("/new/tenant", &["Name", "Owners"]),
        ("/new/cluster", &["Name", "Kubeconfig"]),
        ("/new/channel", &["Name", "URL"]),
        ("/requests/new", &["Name of the namespace", "Reason"]),
        ("/requests/new?kind=access", &["Name", "Reason"]),
    ] {
        let refused = pages.post(page, &pages.get(page).await.as_sent()).await;
        assert_eq!(refused.texts("#alert a"), labels, "{page}: {:?}", refused.texts("#alert"));
        assert_eq!(refused.texts(".faulty").len(), labels.len(), "{page}");
    }
    let access = "kind=access&subject.name=bob&expires_in=8&reason=r";
    pages.post("/requests/new", access).await.alerts(422, "For how long: Write a duration");
    let commas = pages.post("/settings/limits", "calls_per_minute=1,000").await;
    commas.alerts(422, "Calls of one caller in a minute: Use a whole number without commas");

    let unfinished = pages.post("/profiles/small/edit", "check=on&quota.pods=many").await;
    assert_eq!(unfinished.texts("#impact .bad a"), ["Pods"]);
    let binary = pages.post("/new/guardrail", "name=kept&policy=a%00b").await;
    binary.alerts(422, "ValidatingAdmissionPolicy: This is not text");
    assert_eq!(binary.attributes("[name=name]", "value"), ["kept"]);
}

#[tokio::test]
async fn a_gzipped_file_is_unpacked_and_another_binary_one_loses_nothing() {
    let (app, browser) = tokio::join!(TestApp::start(), Browser::open());
    app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/new/operator", app.url)).await;
    browser.wait_for_scripts().await;
    browser.fill_all(&[("name", "cache"), ("without", "secrets")]).await;
    browser.choose_file("[type=file]", b"PK\x03\x04\0\0").await;
    browser.sees(".unread", "is not text").await;

    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(TestOperator::new().manifest().as_bytes()).unwrap();
    let area = browser.choose_file("[type=file]", &packed.finish().unwrap()).await;
    eventually("it is unpacked", async || {
        let text = browser.value(&area).await;
        if text.contains("kind: Deployment") { Ok(()) } else { Err(text) }
    })
    .await;
    browser.press("Upload").await;
    browser.wait_for("Version 1 is in the catalogue").await;

    browser.press("Upload the next version").await;
    browser.sees("#follows", "the options of version 1").await;
    assert_eq!(browser.value("[name=without]").await, "secrets");
    let next = json!({"name": "cache", "manifest": TestOperator::new().manifest()});
    let forgetful = app.admin.post("/operators", next).await.ok();
    assert_has(&forgetful["warnings"], "Version 1 left out secrets");
    browser.close().await;
}

#[tokio::test]
async fn what_a_page_says_of_nothing_is_so() {
    let (site, cluster) = Site::start().await;
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    site.namespace("true").await;
    for page in ["/namespaces?q=none", "/requests?q=none", "/notices?channel=none"] {
        assert_has(pages.get(page).await.texts(".empty").concat(), "matches these filters");
    }

    // A new description changes no object, and still leaves the namespace a revision behind.
    let mut spec = admin.get("/profiles/small").await.ok()["spec"].take();
    spec["description"] = "Reworded".into();
    let predicted = admin.post("/profiles/small/impact", spec.clone()).await.ok();
    admin.put("/profiles/small", spec).await.ok();
    assert_eq!(predicted["items"].as_array().unwrap().len(), 1);
    assert_eq!(predicted["items"], json!(admin.items("/profiles/small/impact").await));

    let twin = json!({"name": "again", "kubeconfig": cluster.account});
    assert_has(&admin.post("/clusters", twin).await.ok()["warnings"], "the same cluster as main");
    assert_has(pages.get("/clusters/main").await.texts(".warn").concat(), "same cluster as again");
}

#[tokio::test]
async fn an_auditor_finds_what_they_type() {
    let (site, _) = Site::start().await;
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    let name = site.namespace("sought").await;
    let grant =
        site.change("access", &name, json!({"subject": subject("bob"), "role": "view"})).await;
    assert_includes(&json!(admin.items("/access?user=BOB").await), json!([{"subject": "bob"}]));
    assert_eq!(admin.items("/requests?author=Alice").await.len(), 2);
    let before_it = pages.get("/access?user=Bob&at=2020-01-01+12:30").await;
    assert_has(before_it.texts(".empty").concat(), "Nobody holds a role that matches");
    assert_eq!(before_it.status, 200);

    admin.delete(&format!("/clusters/main/namespaces/{name}/grants/{}", grant["id"])).await.ok();
    for target in [name.clone(), format!("main/{name}"), name.to_uppercase()] {
        let found =
            admin.items(&format!("/audit?action=revoked&actor=Admin&target={target}")).await;
        assert_includes(&json!(found), json!([{"action": "grant.revoked"}]));
    }
    assert!(admin.items(&format!("/audit?target=other/{name}")).await.is_empty());

    admin.patch("/users/carol", json!({"groups": ["devs"]})).await.ok();
    let group = json!({"subject": {"kind": "Group", "name": "devs"}, "role": "edit"});
    site.change("access", &name, group).await;
    admin.post("/users/carol/offboarding", json!({})).await.ok();
    let entry = pages.get("/audit?action=offboarded&target=carol").await;
    assert_has(entry.texts(".diff").concat(), "The group devs has edit");
}

#[tokio::test]
async fn the_workflow_editor_offers_conditions_and_shows_what_each_matches() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let name = site.namespace("matched").await;
    site.set_budget(json!({})).await;
    let large = site.alice.ask_namespace(json!({"quota": {"cpu": 9}})).await.ok();
    let access = json!({"subject": subject("bob"), "role": "admin", "expires_in": "1h"});
    let admin_role = site.alice.ask("access", &name, access).await.ok();

    let small = json!({"when": "request.resulting_quota['requests.cpu'] != '9'"});
    let found = site.app.admin.post("/workflow-matches", small).await.ok();
    assert_includes(
        &found,
        json!({"tried": 3, "requests": [{"id": admin_role["id"]}, {"error": null}]}),
    );
    assert_includes(&found["usual"][0]["requests"], json!([{"id": large["id"]}]));
    let broken = site.app.admin.post("/workflow-matches", json!({"when": "request.rol"})).await;
    broken.refused_at(422, "when", "has no field rol");

    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/new/workflow", site.app.url)).await;
    browser.sees("#matched", "It matches 3 of the last 3 requests").await;
    browser.fill("[name=name]", "long-admins").await;
    browser.click("#usual-3 button").await;
    browser.sees("#matched", "It matches 1 of the last 3").await;
    browser.click("#usual-5 button").await;
    browser.sees("#matched", "It matches 0 of the last 3").await;
    browser.press("Create the workflow").await;
    browser.wait_for("The workflow is created.").await;
    let stored = site.app.admin.get("/workflows/long-admins").await.ok();
    assert_has(&stored["when"], "&& (!has(request.expires_in_seconds) ||");
    browser.close().await;
}
