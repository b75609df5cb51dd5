//! Who may answer a request, and that what is approved is what was reviewed.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, assert_includes, subject, unique};

#[tokio::test]
async fn nobody_approves_their_own_request() {
    let (site, _) = Site::start().await;
    let request = site.app.admin.ask_namespace(json!({})).await.ok();
    site.app.admin.approve(&request).await.refused(403, "Nobody approves their own request");
    site.alice.approve(&request).await.refused(403, "waits for admins");
    site.bob.approve(&request).await.refused(404, "no such request");

    let second = site.app.user("dana", json!({"admin": true})).await;
    assert_eq!(second.approve(&request).await.ok()["state"], "approved");
    second.approve(&request).await.refused(409, "no longer pending");
}

#[tokio::test]
async fn a_digest_goes_stale_only_when_the_requests_own_changes_move() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("stale").await);
    let ask =
        async |quota: Value| site.alice.ask("quota", &name, json!({"quota": quota})).await.ok();
    let (two, three) =
        (ask(json!({"requests.cpu": 2})).await, ask(json!({"requests.cpu": 3})).await);
    let pods = ask(json!({"pods": 30})).await;
    let access = site
        .alice
        .ask("access", &name, json!({"subject": subject("bob"), "role": "view"}))
        .await
        .ok();

    let path = format!("/requests/{}/approve", two["id"]);
    admin.post(&path, json!({})).await.refused_at(422, "digest", "Give the digest");
    admin.post(&path, json!({"digest": three["digest"]})).await.refused(409, "stale");
    for unrelated in [&two, &pods, &access] {
        site.app.grant(unrelated).await;
    }

    admin.approve(&three).await.refused(409, "stale");
    let three = admin.reread(&three).await;
    assert_eq!(three["details"], json!(["The quota for requests.cpu goes from 2 to 3."]));
    site.app.grant(&three).await;
    let live = cluster.admin().get(&format!("-n {name} quota leasehold")).await;
    assert_includes(&live["spec"]["hard"], json!({"requests.cpu": "3", "pods": "30"}));
}

#[tokio::test]
async fn a_request_is_discussed_then_rejected_or_withdrawn() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let first = site.carol.ask_namespace(json!({})).await.ok();
    site.alice.answer(&first, "comments", "We need this by Friday").await.ok();
    site.bob.answer(&first, "comments", "Hello").await.refused(404, "no such request");
    site.alice
        .answer(&first, "reject", "No")
        .await
        .refused(403, "Only an admin or one of this request's approvers");
    admin.answer(&first, "reject", "Use the one you have").await.ok();
    let timeline = json!([
        {"actor": "carol", "act": "submitted"},
        {"actor": "alice", "act": "commented", "comment": "We need this by Friday"},
        {"actor": "admin", "act": "rejected", "comment": "Use the one you have"},
    ]);
    assert_includes(
        &site.carol.reread(&first).await,
        json!({"state": "rejected", "timeline": timeline}),
    );
    admin.approve(&first).await.refused(409, "it is rejected");

    let second = site.alice.ask_namespace(json!({})).await.ok();
    site.carol.answer(&second, "withdraw", "").await.refused(403, "Only its author or an owner");
    site.alice.answer(&second, "withdraw", "").await.ok();
    admin.approve(&second).await.refused(409, "it is withdrawn");
    assert_includes(
        &admin.get("/requests?state=withdrawn").await.ok(),
        json!({"items": [{"id": second["id"]}]}),
    );
    assert!(admin.items("/namespaces").await.is_empty());
}

#[tokio::test]
async fn of_two_tenants_that_ask_for_one_name_the_first_approved_gets_it() {
    let (site, _) = Site::start().await;
    let name = unique("wanted");
    let ours = site.alice.ask("namespace", &name, json!({"profile": "small"})).await.ok();
    let theirs = site
        .bob
        .ask("namespace", &name, json!({"profile": "small", "tenant": "payments"}))
        .await
        .ok();

    let (first, second) =
        tokio::join!(site.app.admin.approve(&ours), site.app.admin.approve(&theirs));
    let (won, lost) = if first.status == 200 { (first, second) } else { (second, first) };
    lost.refused(409, "is taken on main");
    let namespaces = site.app.admin.get("/namespaces").await.ok();
    assert_includes(&namespaces, json!({"items": [{"name": name, "tenant": won.ok()["tenant"]}]}));
}

#[tokio::test]
async fn lists_come_in_pages_and_hold_only_what_the_caller_may_see() {
    let (site, _) = Site::start().await;
    let mut newest_first = Vec::new();
    for _ in 0..3 {
        newest_first.insert(0, json!({"id": site.alice.ask_namespace(json!({})).await.ok()["id"]}));
    }
    let first = site.carol.get("/requests?limit=2&state=").await.ok();
    assert_includes(&first["items"], newest_first[..2].into());
    let rest = site
        .carol
        .get(&format!("/requests?limit=2&cursor={}", first["next"].as_str().unwrap()))
        .await
        .ok();
    assert_includes(&rest, json!({"items": newest_first[2..], "next": null}));

    assert_eq!(site.bob.get("/requests").await.ok(), json!({"items": [], "next": null}));
    site.carol.get("/requests?cursor=x").await.refused_at(422, "cursor", "page before");
    assert_has(
        &site.carol.get("/requests?state=done").await.refused(422, "state")["detail"],
        "pending",
    );
}
