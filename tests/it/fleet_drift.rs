//! What others change is recorded, a fight is slowed, and a pause holds back all but revocations.

use serde_json::json;

use crate::support::{Pages, Site, assert_has, assert_includes, at, subject};

#[tokio::test]
async fn a_difference_is_recorded_and_a_fight_is_shown() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("fought").await, cluster.admin());
    let (drift, quota) = (format!("{}/drift", at(&name)), format!("-n {name} quota leasehold"));
    site.change("quota", &name, json!({"quota": {"pods": 7}})).await;
    assert_eq!(site.alice.items(&drift).await.len(), 0, "an approved change is no drift");

    root.run(&format!("-n {name} delete limitrange leasehold")).await.ok();
    site.alice.finds(&drift, json!({"object": "LimitRange/leasehold", "deleted": true})).await;
    root.run(&format!("annotate {quota} theirs=kept")).await.ok();
    for round in 1..=5 {
        let patch = json!({"spec": {"hard": {"pods": "99"}}});
        root.run(&format!("patch {quota} --field-manager=rival -p {patch}")).await.ok();
        site.alice.until(&drift, |page| page["items"].as_array().unwrap().len() == round + 1).await;
    }
    let found = json!({"object": "ResourceQuota/leasehold", "fields": [{"path": ["spec", "hard", "pods"], "old": "99", "new": "7"}]});
    site.alice.finds(&drift, found).await;
    site.alice.finds(&drift, json!({"manager": "rival"})).await;
    assert_includes(
        &root.get(&quota).await,
        json!({"metadata": {"annotations": {"theirs": "kept"}}}),
    );

    site.alice.sees(&at(&name), json!({"contested": true})).await;
    site.app.admin.finds("/fleet", json!({"contested": 1, "troubled": [{"name": name}]})).await;
    let page = Pages::of(&site.app.url, "alice").await.get(&at(&name)).await;
    assert_has(page.texts("#contested").concat(), "every 20 seconds");
    assert_has(page.texts("#drift").concat(), "spec.hard.pods");
}

#[tokio::test]
async fn a_paused_namespace_gets_only_revocations() {
    let (site, cluster) = Site::start().await;
    let (name, root, admin) = (site.namespace("paused").await, cluster.admin(), &site.app.admin);
    let grant =
        site.change("access", &name, json!({"subject": subject("dave"), "role": "view"})).await;
    let pages = Pages::of(&site.app.url, "admin").await;
    assert_eq!(pages.post(&format!("{}/pause", at(&name)), "paused=on").await.status, 303);
    site.alice.sees(&at(&name), json!({"state": "paused", "paused_by": "admin"})).await;

    let limits = format!("-n {name} limitrange leasehold");
    root.run(&format!("delete {limits}")).await.ok();
    let more = site.alice.ask("quota", &name, json!({"quota": {"pods": 7}})).await.ok();
    admin.approve(&more).await.ok();
    let waiting =
        admin.until(&format!("/requests/{}", more["id"]), |now| now["error"].is_string()).await;
    assert_has(&waiting["error"], "admin has paused this namespace");
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    root.loses(&format!("list pods -n {name} --as dave")).await;
    assert!(root.get(&limits).await.is_null());
    assert_eq!(admin.reread(&more).await["state"], "approved");

    admin.put(&format!("{}/pause", at(&name)), json!({"paused": false})).await.ok();
    admin.wait_for(&more, "applied").await;
    root.sees(&limits, json!({"kind": "LimitRange"})).await;
}

#[tokio::test]
async fn a_revoked_binding_that_is_written_late_is_taken_away_again() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("late").await, cluster.admin());
    let grant =
        site.change("access", &name, json!({"subject": subject("dave"), "role": "view"})).await;
    let stale = site.alice.get(&format!("{}/bundle", at(&name))).await.text;
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    site.alice.sees(&at(&name), json!({"state": "ready", "applied_revision": 3})).await;

    assert_has(root.apply(&stale).await.ok(), " created");
    root.loses(&format!("list pods -n {name} --as dave")).await;
}
