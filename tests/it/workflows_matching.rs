//! Which workflow a request gets.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, assert_includes, subject};

fn by(user: &str) -> Value {
    json!([{"name": "Review", "approvers": {"users": [user]}, "required": 1}])
}

#[tokio::test]
async fn the_highest_priority_that_matches_wins() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let trial = async |tenant: &str, cpu: &str| {
        let draft = json!({
            "kind": "namespace", "tenant": tenant, "cluster": "main", "namespace": "trial", "reason": "A trial",
            "profile": "small", "quota": {"requests.cpu": cpu},
        });
        admin.post("/workflows/trial?author=alice", draft).await.ok()["workflow"].take()
    };
    assert_eq!(trial("search", "1").await, Value::Null);

    let big = "quantity(request.resulting_quota['requests.cpu']).isGreaterThan(quantity('2')) && author.name == 'alice'";
    for (name, priority, matches, when) in [
        ("any", 1, json!({}), None),
        ("payments", 2, json!({"tenants": ["payments"], "kinds": ["namespace"]}), None),
        ("big", 3, json!({}), Some(big)),
        ("production", 4, json!({"cluster_labels": {"env": "prod"}}), None),
        ("quotas", 5, json!({"kinds": ["quota"]}), None),
    ] {
        let workflow =
            json!({"priority": priority, "match": matches, "when": when, "stages": by("bob")});
        admin.put(&format!("/workflows/{name}"), workflow).await.ok();
    }
    assert_eq!(trial("search", "1").await, "any");
    assert_eq!(trial("payments", "1").await, "payments");
    assert_eq!(trial("payments", "2500m").await, "big");
    admin.patch("/clusters/main", json!({"labels": {"env": "prod"}})).await.ok();
    assert_eq!(trial("search", "1").await, "production");
    assert!(admin.items("/requests").await.is_empty());
    assert_eq!(site.carol.ask_namespace(json!({})).await.ok()["workflow"], "production");
}

#[tokio::test]
async fn no_stages_approves_at_once_but_only_within_the_condition_and_the_budget() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("instant").await;
    let when = "request.kind == 'namespace' || (request.role == 'view' && request.expires_in_seconds <= 3600)";
    site.app
        .admin
        .put("/workflows/easy", json!({"priority": 1, "when": when, "stages": []}))
        .await
        .ok();
    let view = async |span: Option<&str>| {
        site.carol
            .ask(
                "access",
                &name,
                json!({"subject": subject("bob"), "role": "view", "expires_in": span}),
            )
            .await
            .ok()
    };

    // Without a duration the condition cannot be evaluated, which must not approve.
    for longer in [None, Some("2h")] {
        assert_includes(&view(longer).await, json!({"state": "pending", "workflow": null}));
    }
    let brief = view(Some("1h")).await;
    assert_includes(&brief, json!({"state": "approved", "workflow": "easy"}));
    site.carol.wait_for(&brief, "applied").await;
    assert!(cluster.user("bob", &[]).can(&format!("list pods -n {name}")).await);
    site.carol.ask_namespace(json!({"profile": "large"})).await.refused_at(
        422,
        "quota.requests.cpu",
        "budget",
    );
}

#[tokio::test]
async fn a_condition_that_fails_adds_an_admin_to_its_stages() {
    let (site, _) = Site::start().await;
    site.app
        .admin
        .put("/workflows/odd", json!({"when": "request.role == 'admin'", "stages": by("bob")}))
        .await
        .ok();
    let request = site.alice.ask_namespace(json!({})).await.ok();
    assert_has(&request["warnings"], "The condition of workflow odd failed");
    assert_eq!(site.bob.approve(&request).await.ok()["state"], "pending");
    site.app.grant(&request).await;
}

#[tokio::test]
async fn a_request_keeps_the_workflow_that_it_started_with() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    admin.put("/workflows/review", json!({"stages": by("bob")})).await.ok();
    let request = site.alice.ask_namespace(json!({})).await.ok();
    admin.put("/workflows/review", json!({"stages": by("carol")})).await.ok();
    site.carol.approve(&request).await.refused(403, "waits for bob");
    admin.delete("/workflows/review").await.ok();
    admin.approve(&request).await.refused(403, "waits for bob");
    assert_eq!(site.bob.approve(&request).await.ok()["state"], "approved");
}

#[tokio::test]
async fn a_faulty_workflow_is_refused_and_one_that_nobody_could_satisfy_is_flagged() {
    let (site, _) = Site::start().await;
    let put = async |workflow| site.app.admin.put("/workflows/w", workflow).await;
    let stage = |approvers: Value, required: u32| json!({"name": "Two", "approvers": approvers, "required": required});
    put(json!({"when": "request.kind ==", "stages": []})).await.refused_at(
        422,
        "when",
        "does not compile",
    );
    put(json!({"priority": 1})).await.refused_at(422, "stages", "required");
    put(json!({"stages": [stage(json!({}), 1)]})).await.refused_at(
        422,
        "stages.0.approvers",
        "Name from 1",
    );
    put(json!({"stages": [stage(json!({"admins": true}), 0)]})).await.refused_at(
        422,
        "stages.0.required",
        "from 1",
    );

    let flagged = put(json!({"stages": [stage(json!({"admins": true}), 2)]})).await.ok();
    assert_has(&flagged["warnings"], "Nobody could satisfy the stage “Two”");
    let dana = site.app.user("dana", json!({"admin": true})).await;
    assert_eq!(dana.get("/workflows/w").await.ok()["warnings"], json!([]));
    let own = dana.ask_namespace(json!({})).await.ok();
    assert_has(&own["warnings"], "Nobody could satisfy");
    assert_has(&dana.reread(&own).await["warnings"], "Nobody could satisfy");
}
