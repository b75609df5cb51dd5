//! What no workflow can approve by itself, and what the approver is then told.

use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, Site, assert_has, assert_includes, at, subject, unique,
    workloads::{pod, privileged, requesting},
};

async fn approve_everything_at_once(site: &Site) {
    site.app.admin.put("/workflows/lax", json!({"stages": []})).await.ok();
}

#[track_caller]
fn assert_waits_for(request: &Value, stage: &str, warning: &str) {
    assert_includes(request, json!({"state": "pending", "stages": [{"name": stage}]}));
    assert_has(&request["warnings"], warning);
}

async fn unmanaged(cluster: &Cluster) -> String {
    let name = unique("legacy");
    cluster.admin().run(&format!("create namespace {name}")).await.ok();
    name
}

async fn adopt(admin: &Api, name: &str) {
    let request = admin.ask("adopt", name, json!({"profile": "small"})).await.ok();
    admin.wait_for(&request, "applied").await;
}

#[tokio::test]
async fn opening_an_adopted_namespace_without_quota_or_pod_security_takes_an_admin() {
    let (site, cluster) = Site::start().await;
    approve_everything_at_once(&site).await;
    let name = unmanaged(cluster).await;
    adopt(&site.app.admin, &name).await;
    let carol = &site.carol;

    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]);
    let both = "no quota and no Pod Security";
    for (kind, fields, lacking) in [
        ("rollout", json!({"controls": ["access"]}), both),
        ("rollout", json!({"controls": ["access", "quota"]}), "enforces no Pod Security"),
        ("rollout", json!({"controls": ["access", "pod_security"]}), "enforces no quota there"),
        ("access", json!({"subject": subject("carol"), "role": "edit"}), both),
        ("permission", json!({"subject": subject("carol"), "rules": rules}), both),
    ] {
        let request = carol.ask(kind, &name, fields).await.ok();
        assert_waits_for(&request, "Admin", lacking);
        site.alice.approve(&request).await.refused(403, "waits for admins");
    }
    let (kubectl, write) = (cluster.user("carol", &[]), format!("create pods -n {name}"));
    assert!(!kubectl.can(&write).await);

    let admins = site.app.admin.ask("access", &name, json!({"subject": "bob", "role": "edit"}));
    let admins = admins.await.ok();
    assert_eq!(admins["state"], "approved");
    assert_has(&admins["warnings"], both);

    let guarded = json!({"controls": ["access", "quota", "pod_security"]});
    carol.wait_for(&carol.ask("rollout", &name, guarded).await.ok(), "applied").await;
    kubectl.gains(&write).await;
}

#[tokio::test]
async fn letting_a_namespace_go_takes_an_admin_who_is_told_what_stays() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("kept").await;
    approve_everything_at_once(&site).await;
    let root = cluster.admin();
    root.create(pod(&name, "miner", requesting("cpu", "900m"))).await;
    root.run(&format!("-n {name} create rolebinding mine --clusterrole=edit --user=olga"))
        .await
        .ok();
    site.alice.finds(&format!("/access?namespace={name}"), json!({"binding": "mine"})).await;
    site.alice.until(&at(&name), |view| view["usage"].to_string().contains("900m")).await;

    let request = site.alice.ask("release", &name, json!({"keep": true})).await.ok();
    assert_waits_for(&request, "Admin", "outside the budget and without guardrails");
    assert_has(&request["warnings"], "requests.cpu 900m");
    assert_has(&request["warnings"], "did not make stay: mine (edit for olga)");
    assert_has(&request["details"], "no longer charged to the budget of search");
}

#[tokio::test]
async fn a_rollback_shows_its_profile_to_conditions_and_a_laxer_one_takes_an_admin() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let profile = |level: &str| json!({"quota": {"pods": 5}, "pod_security": level});
    admin.put("/profiles/team", profile("privileged")).await.ok();
    let name = site.namespace_with(json!({"profile": "team"})).await;
    admin.put("/profiles/team", profile("restricted")).await.ok();
    site.change("rollout", &name, json!({})).await;
    site.change("quota", &name, json!({"quota": {"pods": 6}})).await;
    approve_everything_at_once(&site).await;
    let roll_back = async |revision: u32| {
        site.carol.ask("rollback", &name, json!({"revision": revision})).await.ok()
    };

    let laxer = roll_back(1).await;
    assert_waits_for(&laxer, "Admin", "Pod Security goes from restricted to privileged");
    assert_has(&laxer["details"], "from team revision 2 back to team revision 1");
    assert_eq!(roll_back(2).await["state"], "approved");

    let when = "request.profile == 'team' && request.resulting_pod_security == 'privileged'";
    let stages = json!([{"name": "Security", "approvers": {"users": ["bob"]}}]);
    let strict =
        json!({"priority": 1, "match": {"kinds": ["rollback"]}, "when": when, "stages": stages});
    admin.put("/workflows/privileged", strict).await.ok();
    let stages = json!([{"name": "Security"}, {"name": "Admin"}]);
    assert_includes(&roll_back(1).await, json!({"workflow": "privileged", "stages": stages}));
}

#[tokio::test]
async fn calling_off_a_release_is_on_the_page_and_takes_an_owner() {
    let (site, _) = Site::start().await;
    let name = site.namespace_with(json!({"expires_in": "30d"})).await;
    let more = json!({"expires_in": "30d"});
    let stages = json!([{"name": "Peer", "approvers": {"users": ["bob"]}}]);
    let by_peer = json!({"priority": 1, "match": {"kinds": ["extend"]}, "stages": stages});
    site.app.admin.put("/workflows/peer", by_peer).await.ok();
    let earlier = site.carol.ask("extend", &name, more.clone()).await.ok();
    site.change("release", &name, json!({})).await;

    site.bob.approve(&earlier).await.refused(409, "stale");
    let earlier = site.bob.reread(&earlier).await;
    assert_has(&earlier["details"], "Its approved release is called off");
    let approved = site.bob.approve(&earlier).await.ok();
    let stages = json!([{"approved_by": ["bob"]}, {"name": "Owner", "waiting": true}]);
    assert_includes(&approved, json!({"state": "pending", "stages": stages}));

    site.app.admin.delete("/workflows/peer").await.ok();
    approve_everything_at_once(&site).await;
    let later = site.carol.ask("extend", &name, more).await.ok();
    assert_waits_for(&later, "Owner", "calls off an approved release");
    assert!(site.alice.get(&at(&name)).await.ok()["deletes_at"].is_string());
    site.alice.approve(&later).await.ok();
    site.alice.sees(&at(&name), json!({"state": "ready", "deletes_at": null})).await;
}

#[tokio::test]
async fn an_end_moves_earlier_by_an_owners_word_and_both_dates_are_shown() {
    let (site, _) = Site::start().await;
    let name = site.namespace_with(json!({"expires_in": "30d"})).await;
    approve_everything_at_once(&site).await;
    let end = async || {
        let view = site.alice.get(&at(&name)).await.ok();
        let end: chrono::DateTime<chrono::Utc> = view["ends_at"].as_str().unwrap().parse().unwrap();
        end
    };
    let before = end().await;

    let too_late = site.alice.ask("extend", &name, json!({"ends_in": "90d"})).await;
    too_late.refused_at(422, "ends_in", "not before its present end");
    let members = site.carol.ask("extend", &name, json!({"ends_in": "7d"})).await.ok();
    assert_waits_for(&members, "Owner", "freezes the namespace sooner");

    let owners = site.alice.ask("extend", &name, json!({"ends_in": "7d"})).await.ok();
    let after = end().await;
    assert_eq!((before - after).num_days(), 22);
    let [from, to] = [before, after].map(|end| leasehold::domain::moment(&end));
    let details = [format!("Its end moves from {from} to {to}.")];
    assert_includes(&owners, json!({"ends_in": "7d", "details": details}));
}

#[tokio::test]
async fn a_namespace_that_another_leasehold_manages_is_not_adopted() {
    let ((theirs, cluster), (ours, _)) = tokio::join!(Site::start(), Site::start());
    let name = theirs.namespace("theirs").await;
    approve_everything_at_once(&ours).await;
    let adoption = ours.app.admin.ask("adopt", &name, json!({"profile": "small"})).await;
    adoption.refused_at(409, "namespace", "Another Leasehold manages");

    drop(theirs);
    cluster.admin().run(&format!("annotate namespace {name} leasehold.dev/id-")).await.ok();
    adopt(&ours.app.admin, &name).await;
}

#[tokio::test]
async fn warnings_show_in_the_inbox_and_in_an_adoptions_trial() {
    let (site, cluster) = Site::start().await;
    let name = unmanaged(cluster).await;
    cluster.admin().create(pod(&name, "agent", privileged())).await;
    let admin = &site.app.admin;
    let dana = site.app.user("dana", json!({"admin": true})).await;
    let stages = json!([
        {"name": "Admin", "approvers": {"admins": true}},
        {"name": "Two", "approvers": {"users": ["bob"]}, "required": 2},
    ]);
    admin.put("/workflows/short", json!({"stages": stages})).await.ok();
    let adopt = async |dry_run: bool| {
        let csv = format!("namespace,tenant\n{name},search");
        let body = json!({"csv": csv, "profile": "small", "reason": "In", "dry_run": dry_run});
        dana.post("/clusters/main/adoptions", body).await.ok()["items"][0].take()
    };

    let tried = adopt(true).await;
    let made = adopt(false).await;
    let in_inbox = admin.items("/requests?waiting=me").await.remove(0);
    let on_its_page = admin.reread(&in_inbox).await;
    assert_has(&on_its_page["warnings"], "agent: privileged");
    assert_has(&on_its_page["warnings"], "Nobody could satisfy the stage “Two”");
    for elsewhere in [tried, made, in_inbox] {
        assert_eq!(elsewhere["warnings"], on_its_page["warnings"]);
    }
}

#[tokio::test]
async fn a_roll_out_skips_a_namespace_only_for_a_request_that_asks_the_same() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    let name = site.namespace("behind").await;
    site.alice.ask("rollout", &name, json!({"profile": "medium"})).await.ok();
    admin.put("/profiles/small", json!({"quota": {"pods": 7}})).await.ok();
    let roll_out = async || {
        let reply = admin.post("/profiles/small/rollouts", json!({"reason": "New"})).await;
        reply.ok()["items"][0].take()
    };

    let first = roll_out().await;
    assert_includes(&first, json!({"namespace": name, "error": null}));
    let skipped = format!("Request {} already asks for this.", first["request"]);
    assert_eq!(roll_out().await["error"], skipped);
}
