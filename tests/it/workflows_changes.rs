//! Pending requests while workflows, groups and tenants change under them.

use serde_json::{Value, json};

use crate::support::{Api, Site, assert_has, assert_includes, subject};

async fn edit_role(author: &Api, request: &Value, role: &str) -> Value {
    let mut draft = json!({"role": role});
    for field in ["kind", "tenant", "cluster", "namespace", "subject", "reason"] {
        draft[field] = request[field].clone();
    }
    author.put(&format!("/requests/{}", request["id"]), draft).await.ok()
}

#[tokio::test]
async fn an_edit_is_routed_by_todays_workflows_and_keeps_its_expiry() {
    let (site, cluster) = Site::start().await;
    let admin = &site.app.admin;
    let name = site.namespace("edited").await;
    let owner = json!({"name": "Owner", "approvers": {"tenant_owners": true}});
    admin.put("/workflows/access", json!({"stages": [owner]})).await.ok();
    let view = json!({"subject": subject("bob"), "role": "view"});
    let request = site.carol.ask("access", &name, view).await.ok();
    let expiry = site.carol.reread(&request).await["expires_at"].take();

    let platform = json!({"name": "Platform", "approvers": {"admins": true}});
    admin.put("/workflows/access", json!({"stages": [owner, platform]})).await.ok();
    let edited = edit_role(&site.carol, &request, "admin").await;
    assert_eq!(edited["expires_at"], expiry);
    let after_the_owner = site.alice.approve(&edited).await.ok();
    let stages = json!([{"approved_by": ["alice"]}, {"name": "Platform", "waiting": true}]);
    assert_includes(&after_the_owner, json!({"state": "pending", "stages": stages}));

    let when = "request.role == 'view'";
    let free = json!({"priority": 1, "match": {"kinds": ["access"]}, "when": when, "stages": []});
    admin.put("/workflows/free", free).await.ok();
    let edited = edit_role(&site.carol, &request, "view").await;
    assert_includes(&edited, json!({"workflow": "free", "state": "approved"}));
    let bob = cluster.user("bob", &[]);
    bob.gains(&format!("list pods -n {name}")).await;
    assert!(!bob.can(&format!("create pods -n {name}")).await);
}

#[tokio::test]
async fn an_approval_counts_only_while_its_giver_could_give_it() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let name = site.namespace("struck").await;
    let sre = || json!({"groups": ["sre"]});
    let (dana, erin, finn) = tokio::join!(
        site.app.user("dana", sre()),
        site.app.user("erin", sre()),
        site.app.user("finn", sre())
    );
    let stages = json!([{"name": "Platform", "approvers": {"groups": ["sre"]}, "required": 2}]);
    admin.put("/workflows/two", json!({"stages": stages})).await.ok();
    let grant = json!({"subject": {"kind": "Group", "name": "oncall"}, "role": "edit"});
    let request = site.alice.ask("access", &name, grant).await.ok();
    let only = |name: &str| json!({"state": "pending", "stages": [{"approved_by": [name]}]});

    dana.approve(&request).await.ok();
    admin.patch("/users/dana", json!({"groups": []})).await.ok();
    assert_includes(&erin.approve(&request).await.ok(), only("erin"));

    // Whoever joins the group that receives the grant has approved a grant to themselves.
    admin.patch("/users/erin", json!({"groups": ["sre", "oncall"]})).await.ok();
    assert_includes(&finn.approve(&request).await.ok(), only("finn"));
    let timeline = finn.reread(&request).await["timeline"].take();
    assert_has(&timeline, "The word of dana no longer counts");
    assert_has(&timeline, "The word of erin no longer counts");
}

#[tokio::test]
async fn a_request_is_not_approved_once_its_author_could_not_make_it() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let name = site.namespace("author").await;
    let dana = site.app.user("dana", json!({"groups": ["devs"]})).await;
    admin.patch("/tenants/search", json!({"members": ["group:devs"]})).await.ok();
    let grant = json!({"subject": subject("dana"), "role": "admin"});
    let as_member = dana.ask("access", &name, grant).await.ok();
    let as_owner = site.alice.ask("release", &name, json!({})).await.ok();

    admin.patch("/users/dana", json!({"groups": []})).await.ok();
    let demoted = json!({"owners": ["bob"], "members": ["alice", "group:devs"]});
    admin.patch("/tenants/search", demoted).await.ok();
    admin.approve(&as_member).await.refused(409, "dana, may no longer ask");
    admin.approve(&as_owner).await.refused(409, "alice, may no longer ask");
}

#[tokio::test]
async fn a_change_replies_before_pending_requests_are_worked_out_again() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let theirs = site.bob.ask_namespace(json!({"tenant": "payments"})).await.ok();

    // Nothing about the other tenant's request can be stored while its lock is held.
    let mut holder = site.app.database().await;
    let lock = "select pg_advisory_lock(2, hashtext('payments'))";
    sqlx::query(lock).execute(&mut holder).await.unwrap();
    site.alice.patch("/tenants/search", json!({})).await.ok();
    admin.put("/profiles/small", json!({"quota": {"pods": 7}})).await.ok();
    assert_eq!(admin.items("/requests").await[0]["digest"], theirs["digest"]);

    drop(holder);
    admin.until("/requests", |page| page["items"][0]["digest"] != theirs["digest"]).await;
}

#[tokio::test]
async fn a_typed_reason_does_not_make_a_request_a_files() {
    let (site, _) = Site::start().await;
    let name = site.namespace("typed").await;
    let fields = json!({"quota": {"pods": 9}, "reason": "Declared in a file. By hand"});
    let by_hand = site.alice.ask("quota", &name, fields).await.ok();
    let apply = async |pods: u32| {
        let spec = json!({"tenant": "search", "cluster": "main", "profile": "small", "quota": {"pods": pods}});
        let file = json!({"apiVersion": "leasehold.dev/v1", "kind": "Namespace", "metadata": {"name": name}, "spec": spec});
        let applied = site.alice.post("/apply", json!({"manifest": file.to_string()})).await.ok();
        json!({"id": applied["items"][0]["request"]})
    };

    let outdated = apply(10).await;
    apply(11).await;
    let outdated = site.alice.reread(&outdated).await;
    assert_includes(&outdated, json!({"source": "file", "state": "withdrawn"}));
    let by_hand = site.alice.reread(&by_hand).await;
    assert_includes(&by_hand, json!({"source": "direct", "state": "pending"}));
}
