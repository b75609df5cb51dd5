//! How a request moves through its stages, and what sets it back.

use serde_json::{Value, json};

use crate::support::{Api, Site, api::Reply, assert_has, assert_includes, subject};

/// The tenant's owners, then two of the group sre. Returns its members dana and erin.
async fn owners_then_two(site: &Site) -> (Api, Api) {
    let stages = json!([
        {"name": "Owner", "approvers": {"tenant_owners": true}, "required": 1},
        {"name": "Platform", "approvers": {"groups": ["sre"], "users": ["alice"]}, "required": 2},
    ]);
    site.app.admin.put("/workflows/strict", json!({"stages": stages})).await.ok();
    tokio::join!(
        site.app.user("dana", json!({"groups": ["sre"]})),
        site.app.user("erin", json!({"groups": ["sre"]}))
    )
}

async fn edit(author: &Api, request: &Value, quota: Value) -> Reply {
    let mut draft = json!({"quota": quota});
    for field in ["kind", "tenant", "cluster", "namespace", "profile", "reason"] {
        draft[field] = request[field].clone();
    }
    author.put(&format!("/requests/{}", request["id"]), draft).await
}

#[tokio::test]
async fn stages_go_in_order_and_one_person_counts_once() {
    let (site, _) = Site::start().await;
    let (dana, erin) = owners_then_two(&site).await;
    let request = site.carol.ask_namespace(json!({})).await.ok();
    let inbox = async |api: &Api| api.items("/requests?waiting=me").await.len();

    dana.approve(&request).await.refused(403, "“Owner” waits for the tenant's owners");
    site.bob.approve(&request).await.refused(404, "no such request");
    assert_eq!((inbox(&site.alice).await, inbox(&dana).await), (1, 0));
    site.alice.approve(&request).await.ok();
    site.alice.approve(&request).await.refused(409, "One person counts once");
    site.app.admin.approve(&request).await.refused(403, "“Platform” waits for");
    assert_eq!((inbox(&site.alice).await, inbox(&dana).await), (0, 1));

    let (once, twice) = tokio::join!(dana.approve(&request), dana.approve(&request));
    assert_eq!([once.status.min(twice.status), once.status.max(twice.status)], [200, 409]);
    assert_eq!(dana.reread(&request).await["state"], "pending");
    erin.approve(&request).await.ok();
    let applied = erin.wait_for(&request, "applied").await;
    assert_includes(
        &applied["stages"],
        json!([{"approved_by": ["alice"]}, {"approved_by": ["dana", "erin"]}]),
    );
    erin.get("/tenants/search").await.refused(404, "no such tenant");
}

#[tokio::test]
async fn a_grants_recipient_does_not_count_unless_the_workflow_says_so() {
    let (site, _) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("recipient").await);
    admin.patch("/users/admin", json!({"groups": ["sre"]})).await.ok();
    for recipient in [subject("admin"), json!({"kind": "Group", "name": "sre"})] {
        let request = site
            .alice
            .ask("access", &name, json!({"subject": recipient, "role": "admin"}))
            .await
            .ok();
        admin.approve(&request).await.refused(403, "a grant to themselves");
    }

    let stage = json!({"name": "Admin", "approvers": {"admins": true}});
    admin
        .put("/workflows/alone", json!({"stages": [stage], "allow_self_approval": true}))
        .await
        .ok();
    let own =
        admin.ask("access", &name, json!({"subject": subject("admin"), "role": "view"})).await.ok();
    assert_includes(
        &site.app.grant(&own).await,
        json!({"author": "admin", "stages": [{"approved_by": ["admin"]}]}),
    );
}

#[tokio::test]
async fn an_approver_asks_for_changes_and_the_edit_voids_the_approvals() {
    let (site, _) = Site::start().await;
    let (dana, erin) = owners_then_two(&site).await;
    let request = site.carol.ask_namespace(json!({"quota": {"requests.cpu": 4}})).await.ok();
    site.alice.approve(&request).await.ok();
    dana.answer(&request, "request-changes", "").await.refused_at(
        422,
        "comment",
        "Say what should change",
    );
    dana.answer(&request, "request-changes", "Two cores will do").await.ok();
    erin.approve(&request).await.refused(409, "dana asked for changes");

    edit(&site.alice, &request, json!({"requests.cpu": 2})).await.refused(403, "Only its author");
    let edited = edit(&site.carol, &request, json!({"requests.cpu": 2})).await.ok();
    let stages = json!([{"approved_by": [], "waiting": true}, {"waiting": false}]);
    assert_includes(&edited, json!({"changes_requested_by": null, "stages": stages}));
    site.alice.approve(&request).await.refused(409, "stale");
    for approver in [&site.alice, &dana, &erin] {
        approver.approve(&edited).await.ok();
    }
    assert_has(&site.carol.wait_for(&edited, "applied").await["details"], "requests.cpu 2,");
}

#[tokio::test]
async fn an_edit_cannot_carry_a_request_past_a_stricter_workflow() {
    let (site, _) = Site::start().await;
    let stages = json!([{"name": "Finance", "approvers": {"users": ["bob"]}}]);
    let big = json!({"when": "request.resulting_quota['requests.cpu'] != '1'", "stages": stages});
    site.app.admin.put("/workflows/big", big).await.ok();
    let request = site.alice.ask_namespace(json!({})).await.ok();
    let edited = edit(&site.alice, &request, json!({"requests.cpu": 8})).await.ok();
    assert_includes(&edited, json!({"workflow": "big", "stages": [{"name": "Finance"}]}));
    site.app.admin.approve(&edited).await.refused(403, "“Finance” waits for bob");
}

#[tokio::test]
async fn approvals_lapse_when_the_change_set_moves() {
    let (site, _) = Site::start().await;
    let (dana, _) = owners_then_two(&site).await;
    let request = site.carol.ask_namespace(json!({})).await.ok();
    site.alice.approve(&request).await.ok();
    site.app.admin.put("/profiles/small", json!({"pod_security": "privileged"})).await.ok();

    let moved = dana.reread(&request).await;
    assert_ne!(moved["digest"], request["digest"]);
    assert_includes(&moved["timeline"], json!([{}, {"act": "approved"}, {"act": "lapsed"}]));
    dana.approve(&moved).await.refused(403, "“Owner” waits");
}

#[tokio::test]
async fn an_unanswered_request_expires() {
    let (site, _) = Site::start().await;
    site.app.admin.put("/settings", json!({"request_expiry": "1s"})).await.ok();
    let request = site.alice.ask_namespace(json!({})).await.ok();
    site.alice.wait_for(&request, "expired").await;
    site.app.admin.approve(&request).await.refused(409, "it is expired");
}

#[tokio::test]
async fn in_a_bulk_decision_each_request_stands_alone() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let mut reviewed = Vec::new();
    for author in [&site.alice, admin, &site.carol, &site.alice] {
        let request = author.ask_namespace(json!({})).await.ok();
        reviewed.push(json!({"id": request["id"], "digest": request["digest"]}));
    }
    reviewed[2]["digest"] = reviewed[0]["digest"].clone();

    let decided = admin
        .post("/requests/decisions", json!({"verdict": "approve", "requests": reviewed}))
        .await
        .ok();
    let states =
        json!([{"state": "approved"}, {"state": null}, {"state": null}, {"state": "approved"}]);
    assert_includes(&decided["items"], states);
    assert_has(&decided["items"][1]["error"], "their own request");
    assert_has(&decided["items"][2]["error"], "stale");
}
