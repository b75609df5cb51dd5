//! Today's server on the database and the cluster that the first release left behind.
//!
//! `tests/fixtures/release/README.md` says how they were recorded.

mod fixture;
mod making;

use std::collections::BTreeMap;

use fixture::{Fixture, objects_by_name};
use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, NEW, Pages, TestApp, assert_includes, eventually, receiver::Receiver,
};

/// Fields that follow the clock, or the control plane that the test happens to start.
const OF_THE_MOMENT: [&str; 5] = ["checked_at", "endpoint", "capabilities", "hours", "days"];
/// Lists of sentences for an approver. Today's Leasehold may tell them more, but never less.
const MAY_SAY_MORE: [&str; 2] = ["details", "warnings"];
/// What the release said wrongly of removing an operator that has only its RBAC installed, and the
/// sentence in its place.
const CORRECTED: (&str, &str) = (
    "Its workloads, roles and bindings are deleted.",
    "Its roles and bindings are deleted. Its workloads are its team's, and stay.",
);

#[tokio::test]
async fn it_opens_whole_changes_nothing_by_itself_and_its_requests_can_be_approved() {
    // The cluster is its own, because Leasehold's role there is the release's.
    let cluster = Cluster::start(NEW).await;
    let receiver = Receiver::start();
    let mut fixture = Fixture::read();
    fixture.restore_objects(&cluster).await;
    let objects_before = tenants_objects(&cluster, &fixture).await;
    let database_url = fixture.restore_database(&cluster, &receiver).await;
    let revisions_before = fixture::revisions(&database_url).await;

    let app = fixture.serve(database_url).await;
    let people = fixture.people(&app);
    every_reply_is_as_the_release_gave_it(&fixture, &people).await;
    every_page_opens(&fixture, &app).await;
    earlier_saves_are_revisions(&app.admin).await;

    reconcile_everything(&app).await;
    assert_eq!(fixture::revisions(&app.database_url).await, revisions_before);
    for (name, object) in tenants_objects(&cluster, &fixture).await {
        assert_eq!(Some(&object), objects_before.get(&name), "{name} was changed");
    }
    assert_eq!(tenants_objects(&cluster, &fixture).await.len(), objects_before.len());
    every_reply_is_as_the_release_gave_it(&fixture, &people).await;

    let pending = fixture.pending_requests();
    for request in &pending {
        approve_with_its_old_digest(request, &people).await;
    }
    for request in &pending {
        // The namespace of the pending adoption is not among the recorded objects.
        let outcome = if request["kind"] == "adopt" { "failed" } else { "applied" };
        app.admin.wait_for(request, outcome).await;
    }
    cluster.user("dave", &[]).gains("create rolebindings -n shop").await;
    receiver.wait_for("/tickets", 1).await;
}

async fn every_reply_is_as_the_release_gave_it(fixture: &Fixture, people: &BTreeMap<String, Api>) {
    eventually("each reply is as it was", async || {
        let mut differences = Vec::new();
        for recorded in &fixture.replies {
            let today = people[&recorded.caller].get(&recorded.path).await.ok();
            let place = format!("{} reads {} at ", recorded.caller, recorded.path);
            compare(&place, &recorded.body, &today, &mut differences);
        }
        if differences.is_empty() { Ok(()) } else { Err(differences.join("\n")) }
    })
    .await;
}

/// Today's reply may have more fields.
fn compare(place: &str, then: &Value, today: &Value, differences: &mut Vec<String>) {
    match (then, today) {
        (Value::Object(then), Value::Object(today)) => {
            for (key, then) in then {
                let place = format!("{place}/{key}");
                match today.get(key) {
                    None => differences.push(format!("{place} is missing")),
                    Some(_) if OF_THE_MOMENT.contains(&key.as_str()) => {}
                    Some(today)
                        if MAY_SAY_MORE.contains(&key.as_str()) && says_all(today, then) => {}
                    Some(today) => compare(&place, then, today, differences),
                }
            }
        }
        (Value::Array(then), Value::Array(today)) if then.len() == today.len() => {
            for (index, (then, today)) in then.iter().zip(today).enumerate() {
                compare(&format!("{place}/{index}"), then, today, differences);
            }
        }
        _ if then == today => {}
        // The release called an operator ready whose pods never ran.
        _ if is_about_an_operator(place) && then == "ready" && today == "starting" => {}
        _ => differences.push(format!("{place} was {then}, and is {today}")),
    }
}

fn is_about_an_operator(place: &str) -> bool {
    place.contains("/installations ") || place.contains("/clusters/main/operators/")
}

fn says_all(today: &Value, then: &Value) -> bool {
    let (Value::Array(today), Value::Array(then)) = (today, then) else { return false };
    let (wrong, right) = CORRECTED;
    let is_corrected = today.contains(&right.into());
    then.iter().all(|sentence| today.contains(sentence) || (sentence == wrong && is_corrected))
}

async fn every_page_opens(fixture: &Fixture, app: &TestApp) {
    let without_a_page = ["/me", "/tokens", "/fleet", "/installations", "/channels", "/deliveries"];
    let pages = Pages::of(&app.url, "admin").await;
    let recorded = fixture.replies.iter().filter(|reply| reply.caller == "admin");
    let paths = recorded.map(|reply| reply.path.split('?').next().unwrap());
    let paths = paths.filter(|path| !without_a_page.contains(path));
    for path in paths.chain(["/", "/inbox", "/account", "/notices", "/notices/channels/tickets"]) {
        let page = pages.get(path).await;
        assert_eq!(page.status, 200, "{path}: {}", page.text);
    }
}

async fn earlier_saves_are_revisions(admin: &Api) {
    let saves = async |what: &str| json!(admin.items(&format!("/revisions/{what}")).await);
    let by_admin = |spec: Value| json!({"saved_by": "admin", "spec": spec});
    let workflow = admin.get("/workflows/two-stages").await.ok();
    let stages = by_admin(json!({"stages": workflow["stages"]}));
    assert_includes(&saves("workflow/two-stages").await, json!([stages]));
    let disabled = [true, false].map(|it| by_admin(json!({"disabled": it})));
    assert_includes(&saves("user/erin").await, json!(disabled));
    let owners =
        [json!(["alice", "bob"]), json!(["bob"])].map(|it| by_admin(json!({"owners": it})));
    assert_includes(&saves("tenant/payments").await, json!(owners));
    assert_includes(&saves("cluster/main").await, json!([by_admin(json!({"gateway": false}))]));
    assert_includes(&saves("channel/tickets").await, json!([by_admin(json!({"topics": []}))]));
    assert_includes(&saves("settings/general").await[0], by_admin(json!({})));
}

/// Has the reconciler look at every object, as it does after drift, and waits until it has.
async fn reconcile_everything(app: &TestApp) {
    let queue =
        "update namespaces set generation = generation + 1, drift_generation = generation + 1
        where phase <> 'gone'";
    let db = &mut app.database().await;
    sqlx::query(queue).execute(&mut *db).await.unwrap();
    leasehold::store::sync::wake(db, &"main".parse().unwrap()).await.unwrap();
    let operator = "/clusters/main/operators/cache";
    let checked_before = app.admin.get(operator).await.ok()["checked_at"].take();
    app.admin.post(&format!("{operator}/recheck"), json!({})).await.ok();
    let is_checked =
        |now: &Value| now["checked_at"].is_string() && now["checked_at"] != checked_before;
    app.admin.until(operator, is_checked).await;
    eventually("every namespace has been looked at", async || {
        let behind = "select name || ': ' || coalesce(error, 'waiting') from namespaces
            where synced_generation < generation and phase <> 'gone'";
        let db = &mut app.database().await;
        let behind: Vec<String> = sqlx::query_scalar(behind).fetch_all(db).await.unwrap();
        if behind.is_empty() { Ok(()) } else { Err(behind.join("\n")) }
    })
    .await;
}

/// All that the fixture made in the cluster and all that has come since, except the cluster's own
/// admission policies, which follow the version of Leasehold.
async fn tenants_objects(cluster: &Cluster, fixture: &Fixture) -> BTreeMap<String, Value> {
    let mut objects = objects_by_name(cluster).await;
    objects.retain(|name, _| !fixture.in_a_new_cluster.contains(name));
    objects.retain(|name, _| !name.starts_with("ValidatingAdmissionPolicy"));
    objects
}

/// Whoever may approve does, until the request has all of its approvals.
async fn approve_with_its_old_digest(request: &Value, people: &BTreeMap<String, Api>) {
    let approvers = ["alice", "ada", "admin", "bob"].map(|name| &people[name]);
    let path = format!("/requests/{}", request["id"]);
    for approver in approvers {
        let reply = approver.get(&path).await;
        if reply.status != 404 && reply.ok()["may"]["approve"] == true {
            let reply = approver.approve(request).await;
            assert_eq!(reply.status, 200, "{}: {}", request["summary"], reply.text);
        }
    }
    let approved = people["admin"].reread(request).await;
    assert_ne!(approved["state"], "pending", "{approved}");
    assert_eq!(approved["digest"], request["digest"]);
    for (index, stage) in request["stages"].as_array().unwrap().iter().enumerate() {
        if stage["approved_by"] != json!([]) {
            assert_includes(
                &approved["stages"][index]["approved_by"],
                stage["approved_by"].clone(),
            );
        }
    }
    let acts = approved["timeline"].as_array().unwrap();
    assert!(acts.iter().all(|entry| entry["act"] != "lapsed"), "{approved}");
}
