//! No save undoes another unseen, in a form or over REST.

use reqwest::Method;
use serde_json::json;

use super::{Case, cases, etag, send_if};
use crate::support::{
    Browser, OLD, Pages, Site, TestApp, assert_includes, eventually, receiver::Receiver,
};

#[tokio::test]
async fn a_change_with_an_old_etag_is_refused_wherever_something_is_edited() {
    let ((site, _), receiver) = (Site::start().await, Receiver::start());
    let admin = &site.app.admin;
    for Case { method, path, first, second, .. } in cases(&site, &receiver).await {
        let read = etag(admin, &path).await;
        let saved = send_if(admin, &method, &path, &read, &first).await;
        assert_eq!(saved.status, 200, "{path}: {}", saved.text);
        let current = etag(admin, &path).await;
        assert_eq!(saved.headers["etag"], current, "{path}");

        send_if(admin, &method, &path, &read, &second).await.refused(412, "has changed since");
        assert_eq!(etag(admin, &path).await, current, "{path}");
        send_if(admin, &method, &path, &format!("W/{current}"), &second).await.ok();
    }
    let (none, old) = (json!({}), "\"0\"");
    for path in [
        "/workflows/one",
        "/channels/tickets",
        "/profiles/large",
        "/tenants/payments",
        "/clusters/main",
    ] {
        send_if(admin, &Method::DELETE, path, old, &none).await.refused(412, "has changed since");
        admin.get(path).await.ok();
    }
    send_if(admin, &Method::PUT, "/profiles/new", "*", &none).await.refused(412, "has changed");
    send_if(admin, &Method::PUT, "/settings", "bare", &none).await.refused(400, "with its quotes");
}

#[tokio::test]
async fn of_saves_at_the_same_moment_one_counts() {
    let app = TestApp::start().await;
    let read = etag(&app.admin, "/settings").await;
    let bodies = [2, 3, 4, 5].map(|days| json!({"release_grace": format!("{days}d")}));
    let save = |body| send_if(&app.admin, &Method::PUT, "/settings", &read, body);
    let replies = futures::future::join_all(bodies.iter().map(save)).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 412, 412, 412]);
}

#[tokio::test]
async fn a_cluster_that_is_saved_during_its_removal_stays_and_is_guarded_again() {
    let (site, cluster) = Site::guarded(OLD).await;
    let admin = &site.app.admin;
    let id = admin.get("/clusters/main").await.ok()["id"].take();
    let label = format!("leasehold.dev/guarded-by={}", id.as_str().unwrap());
    let list_webhooks = format!("get validatingwebhookconfigurations -o name -l {label}");
    let is_guarded = async || {
        let webhooks = cluster.admin().run(&list_webhooks).await.ok();
        (!webhooks.is_empty()).then_some(()).ok_or(String::new())
    };
    eventually("the webhook is there", &is_guarded).await;
    let (read, none) = (etag(admin, "/clusters/main").await, json!({}));

    // The removal takes the webhook out, and then waits for this lock, which editors take.
    let mut editor = site.app.database().await;
    sqlx::query("select pg_advisory_lock(5, 0)").execute(&mut editor).await.unwrap();
    let save = async {
        let waiting = "select from pg_locks l join pg_database d on d.oid = l.database
            where d.datname = current_database() and classid = 5 and not granted";
        eventually("the removal waits", async || {
            let waiter = sqlx::query(waiting).fetch_optional(&mut site.app.database().await).await;
            waiter.unwrap().map(drop).ok_or(String::new())
        })
        .await;
        let relabel = r#"update clusters set settings = settings || '{"labels": {"a": "1"}}'"#;
        sqlx::query(relabel).execute(&mut editor).await.unwrap();
        drop(editor);
    };
    let removal = send_if(admin, &Method::DELETE, "/clusters/main", &read, &none);
    let (removal, ()) = tokio::join!(removal, save);

    removal.refused(412, "has changed since");
    eventually("the webhook is back", &is_guarded).await;
}

#[tokio::test]
async fn every_editor_notices_another_save_and_shows_it() {
    let ((site, _), receiver) = (Site::start().await, Receiver::start());
    let (admin, pages) = (&site.app.admin, Pages::of(&site.app.url, "admin").await);
    for Case { method, path, page, first, .. } in cases(&site, &receiver).await {
        let opened = pages.get(&page).await.as_sent();
        send_if(admin, &method, &path, "*", &first).await.ok();
        let current = etag(admin, &path).await;

        let refused = pages.post(&page, &opened).await;
        refused.alerts(412, "This was changed after you opened it");
        assert!(!refused.texts(".saved").is_empty(), "{page} does not show what is saved");
        assert_eq!(etag(admin, &path).await, current, "{page}");
        let again = pages.post(&page, &refused.as_sent()).await;
        assert_eq!(again.status, 303, "{page}: {:?}", again.texts("[role=alert]"));
    }
}

#[tokio::test]
async fn what_was_typed_is_kept_and_an_earlier_revision_comes_back() {
    let (app, browser) = tokio::join!(TestApp::start(), Browser::open());
    let path = "/guardrails/replica-cap";
    let shipped = app.admin.get(path).await.ok();
    app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}{path}", app.url)).await;
    browser.fill("[name=description]", "Mine").await;
    app.admin.put(path, json!({"params": {"max": 7}})).await.ok();
    browser.press("Save").await;
    browser.sees("#alert", "nothing was saved").await;
    browser.sees("#field-params", "Saved now: max: 7").await;
    assert_eq!(browser.value("[name=description]").await, "Mine");
    browser.fill("[name=params]", "max: 7").await;
    browser.press("Save").await;
    browser.wait_for("Saved as revision 3").await;

    browser.press("Revisions").await;
    browser.sees("#revision-3", "by admin").await;
    browser.press("Restore revision 1").await;
    browser.sees("#field-description", "Saved now: Mine").await;
    browser.press("Save").await;
    browser.wait_for("Saved as revision 4").await;
    let restored = json!({"description": shipped["description"], "params": shipped["params"]});
    assert_includes(&app.admin.get(path).await.ok(), restored);
    browser.close().await;
}
