//! Earlier revisions are read and restored, in a form and over REST.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Case, cases, etag, send_if};
use crate::support::{
    Api, Browser, Pages, Site, TestApp, assert_has, assert_includes, notices::SIGNING_SECRET,
    receiver::Receiver, subject,
};

/// None for a request, whose own timeline has its edits.
fn revisions_of(path: &str) -> Option<String> {
    let what = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["requests", _] => return None,
        ["settings"] => "settings/general".into(),
        ["limits"] => "settings/limits".into(),
        ["settings", name] => format!("settings/{name}"),
        ["clusters", name, "prices"] => format!("prices/{name}"),
        [kinds, name] => format!("{}/{name}", kinds.trim_end_matches('s')),
        _ => panic!("{path} has no revisions"),
    };
    Some(format!("/revisions/{what}"))
}

async fn restore(admin: &Api, revisions: &str, save: &Value) -> Value {
    admin.post(&format!("{revisions}/{}/restore", save["revision"]), json!({})).await.ok()
}

#[tokio::test]
async fn every_editor_brings_an_earlier_revision_back() {
    let ((site, _), receiver) = (Site::start().await, Receiver::start());
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    for Case { method, path, page, first, second } in cases(&site, &receiver).await {
        let Some(revisions) = revisions_of(&path) else { continue };
        assert!(pages.get(&page).await.attributes("a", "href").contains(&revisions), "{page}");
        send_if(admin, &method, &path, "*", &first).await.ok();
        send_if(admin, &method, &path, "*", &second).await.ok();
        let saves = admin.items(&revisions).await;
        let (newer, older) = (&saves[0], &saves[1]);
        let latest = newer["revision"].as_i64().unwrap();
        assert_includes(older, json!({"revision": latest - 1, "saved_by": "admin"}));
        assert_ne!(older["spec"], newer["spec"], "{path}");

        let restored = restore(admin, &revisions, older).await;
        let next = json!({"revision": latest + 1, "saved_by": "admin"});
        assert_includes(&restored, next);
        assert_eq!(restored["spec"], older["spec"], "{path}");

        let link = format!("{page}?revision={latest}");
        assert!(pages.get(&revisions).await.attributes("a", "href").contains(&link), "{link}");
        let form = pages.get(&link).await;
        assert_has(&form.texts("#restoring")[0], &format!("holds revision {latest}"));
        assert!(!form.texts(".saved").is_empty(), "{page} does not show what is saved");
        let saved = pages.post(&page, &form.as_sent()).await;
        assert_eq!(saved.status, 303, "{page}: {:?}", saved.texts("[role=alert]"));
        let now = admin.get(&format!("{revisions}/{}", latest + 2)).await.ok();
        assert_eq!(now["spec"], newer["spec"], "{page}");
    }
}

#[tokio::test]
async fn revisions_are_numbered_from_the_first_save() {
    let app = TestApp::start().await;
    let workflow = |priority| json!({"priority": priority, "stages": []});
    for (kind, first, second) in [
        ("workflow", workflow(1), workflow(2)),
        ("profile", json!({"description": "a"}), json!({"description": "b"})),
    ] {
        let (path, revisions) = (format!("/{kind}s/own"), format!("/revisions/{kind}/own"));
        app.admin.put(&path, first.clone()).await.ok();
        app.admin.put(&path, second.clone()).await.ok();
        let listed = json!(app.admin.items(&revisions).await);
        assert_includes(&listed, json!([{"spec": second, "saved_by": "admin"}, {"spec": first}]));

        let restored = app.admin.post(&format!("{revisions}/1/restore"), json!({})).await.ok();
        assert_includes(&restored, json!({"revision": 3, "spec": first}));
        app.admin.get(&format!("{revisions}/4")).await.refused(404, "no such revision");
    }
    let form = Pages::of(&app.url, "admin").await.get("/workflows/own?revision=2").await;
    assert_has(form.as_sent(), "priority=2");
}

#[tokio::test]
async fn a_restore_drops_what_came_later_and_is_checked_as_a_save_is() {
    let (site, _) = Site::start().await;
    let (admin, path, revisions) = (&site.app.admin, "/tenants/search", "/revisions/tenant/search");
    let founded = etag(admin, path).await;
    let later = json!({
        "members": ["bob"], "labels": {"cost-center": "1"},
        "guardrail_params": {"replica-cap": {"max": 3}},
    });
    admin.patch(path, later).await.ok();
    let first = format!("{revisions}/1/restore");

    send_if(admin, &Method::POST, &first, &founded, &json!({})).await.refused(412, "has changed");
    site.alice.post(&first, json!({})).await.refused(403, "admin");
    site.alice.get(revisions).await.refused(403, "auditor");
    admin.patch("/users/carol", json!({"disabled": true})).await.ok();
    admin.post(&first, json!({})).await.refused_at(422, "members", "carol is disabled");

    admin.post("/revisions/user/carol/1/restore", json!({})).await.ok();
    assert_has(&admin.post(&first, json!({})).await.ok()["warnings"], "Signed out: bob");
    assert_eq!(etag(admin, path).await, founded);
}

#[tokio::test]
async fn only_a_change_is_a_revision_and_none_holds_a_credential() {
    let ((site, _), receiver) = (Site::start().await, Receiver::start());
    let admin = &site.app.admin;
    site.app.webhook("tickets", &receiver.url("/hidden"), json!({})).await;
    admin.patch("/channels/tickets", json!({"secret": SIGNING_SECRET})).await.ok();
    admin.patch("/users/bob", json!({"password": "another password"})).await.ok();
    let only = async |what: &str| {
        let mut saves = admin.items(&format!("/revisions/{what}")).await;
        assert_includes(&json!(saves), json!([{"revision": 1}]));
        saves.remove(0)
    };
    assert_eq!(only("channel/tickets").await["spec"], json!({"topics": [], "tenants": []}));
    let account =
        json!({"email": null, "groups": [], "admin": false, "auditor": false, "disabled": false});
    assert_eq!(only("user/bob").await["spec"], account);
    assert_includes(&only("settings/limits").await, json!({"saved_by": null}));
    assert_eq!(only("prices/main").await["spec"], json!({"hourly": {}}));
    admin.get("/revisions/settings/other").await.refused(404, "no such revision");
    admin.get("/revisions/tenant/absent").await.refused(404, "no such tenant");
}

#[tokio::test]
async fn revisions_keep_their_numbers_and_end_with_their_record() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    admin.post("/tenants", json!({"name": "ads", "owners": ["bob"]})).await.ok();
    admin.patch("/clusters/main", json!({"tenants": ["ads", "payments", "search"]})).await.ok();
    // Deleting a tenant takes it off the cluster's list.
    admin.delete("/tenants/ads").await.ok();
    let tenants = json!({"tenants": ["payments", "search"]});
    let third = json!({"revision": 3, "saved_by": "admin", "spec": tenants});
    assert_includes(&admin.items("/revisions/cluster/main").await[0], third.clone());
    admin.delete("/tenants/payments").await.ok();
    let newest = admin.get("/revisions/cluster/main?limit=2").await.ok();
    assert_includes(&newest, json!({"items": [{"revision": 4}, third], "next": "3"}));
    let oldest = admin.get("/revisions/cluster/main?limit=2&cursor=3").await.ok();
    assert_includes(&oldest, json!({"items": [{"revision": 2}, {"revision": 1}], "next": null}));

    let restored = restore(admin, "/revisions/cluster/main", &newest["items"][1]).await;
    assert_has(&restored["warnings"], "the tenant payments, which does not exist");

    admin.get("/revisions/tenant/payments").await.refused(404, "no such tenant");
    admin.post("/tenants", json!({"name": "payments", "owners": ["carol"]})).await.ok();
    let saves = json!(admin.items("/revisions/tenant/payments").await);
    assert_includes(&saves, json!([{"revision": 1, "spec": {"owners": ["carol"]}}]));
}

#[tokio::test]
async fn a_restore_that_removes_a_member_asks_first() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let (app, path) = (&site.app, "/tenants/search");
    app.admin.patch(path, json!({"members": ["bob", "carol"]})).await.ok();
    app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}{path}/edit", app.url)).await;
    browser.press("Revisions").await;
    browser.press("Restore revision 1").await;
    browser.sees("#field-members .saved", "bob").await;
    browser.press("Save").await;
    browser.press("Remove them and save").await;
    browser.wait_for("The tenant is saved").await;
    assert_eq!(app.admin.get(path).await.ok()["members"], json!([subject("carol")]));
    browser.close().await;
}
