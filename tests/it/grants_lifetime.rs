//! Roles that are given for good or for a time, and taken back.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Site, assert_includes, at, subject};

fn time(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_timed_grant_needs_two_approvers_works_and_ends_by_itself() {
    let (site, cluster) = Site::start().await;
    let (admin, name, bob) =
        (&site.app.admin, site.namespace("timed").await, cluster.user("bob", &[]));
    let stage =
        json!({"name": "Two", "approvers": {"tenant_owners": true, "admins": true}, "required": 2});
    admin
        .put("/workflows/access", json!({"match": {"kinds": ["access"]}, "stages": [stage]}))
        .await
        .ok();
    let fields = json!({"subject": subject("bob"), "role": "edit", "expires_in": "15s"});
    let request = site.carol.ask("access", &name, fields).await.ok();
    assert_eq!(request["summary"], format!("bob can edit workloads in {name} for 15 seconds"));

    assert_eq!(site.alice.approve(&request).await.ok()["state"], "pending");
    let write = format!("-n {name} create configmap note");
    bob.run(&write).await.refused("forbidden");
    let before_approval = Utc::now();
    site.app.grant(&request).await;
    let grant = site.alice.get(&at(&name)).await.ok()["grants"][2].take();
    bob.run(&write).await.ok();
    assert_includes(&grant, json!({"request": request["id"], "approvers": ["alice", "admin"]}));
    assert!(
        time(&grant["ends_at"]) >= before_approval + TimeDelta::seconds(15),
        "its time runs from approval"
    );

    bob.loses(&format!("get configmaps -n {name}")).await;
    assert!(Utc::now() >= time(&grant["ends_at"]));
    site.alice
        .finds(
            "/audit?action=grant.ended",
            json!({"actor": "leasehold", "before": {"role": "edit"}}),
        )
        .await;
}

#[tokio::test]
async fn a_grant_that_ran_out_while_leasehold_was_down_ends_at_the_next_start() {
    let (mut site, cluster) = Site::start().await;
    let (name, bob) = (site.namespace("overdue").await, cluster.user("bob", &[]));
    site.change(
        "access",
        &name,
        json!({"subject": subject("bob"), "role": "view", "expires_in": "8s"}),
    )
    .await;
    site.app.kill();
    tokio::time::sleep(std::time::Duration::from_secs(8)).await;

    let read = format!("list pods -n {name}");
    assert!(bob.can(&read).await);
    site.app.resume().await;
    bob.loses(&read).await;
}

#[tokio::test]
async fn an_owner_revokes_at_once_even_a_binding_that_its_holder_pinned() {
    let (site, cluster) = Site::start().await;
    let (name, bob) = (site.namespace("revoked").await, cluster.user("bob", &[]));
    let request =
        site.change("access", &name, json!({"subject": subject("bob"), "role": "admin"})).await;
    let binding = request["changes"][0]["name"].as_str().unwrap();
    site.lift(&name, "protect-managed-objects").await;
    let pin = json!({"metadata": {"finalizers": ["example.com/keep"]}});
    bob.run(&format!("-n {name} patch rolebinding {binding} --type=merge -p {pin}")).await.ok();

    let path = format!("{}/grants/{}", at(&name), request["id"]);
    site.carol.delete(&path).await.refused(403, "Only an owner");
    site.alice.delete(&path).await.ok();
    cluster.admin().sees(&format!("-n {name} rolebinding {binding}"), Value::Null).await;
    bob.loses(&format!("list pods -n {name}")).await;
    site.alice.delete(&path).await.refused(404, "no such grant");
}

#[tokio::test]
async fn a_duplicate_grant_is_one_binding_and_its_end_leaves_a_members_own_role() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("twice").await;
    let bindings = async || {
        cluster
            .admin()
            .run(&format!("-n {name} get rolebindings -o name"))
            .await
            .ok()
            .lines()
            .count()
    };
    for _ in 0..2 {
        site.change("access", &name, json!({"subject": subject("bob"), "role": "view"})).await;
    }
    assert_eq!(bindings().await, 3);

    site.change(
        "access",
        &name,
        json!({"subject": subject("carol"), "role": "edit", "expires_in": "1s"}),
    )
    .await;
    site.alice.finds("/audit", json!({"action": "grant.ended"})).await;
    site.alice.sees(&at(&name), json!({"state": "ready"})).await;
    assert_eq!(bindings().await, 3);
    assert!(cluster.user("carol", &[]).can(&format!("create pods -n {name}")).await);
}

#[tokio::test]
async fn a_bad_subject_or_a_role_that_is_not_offered_is_refused_at_the_form() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("subjects").await);
    let ask = async |subject, role: &str| {
        site.alice.ask("access", &name, json!({"subject": subject, "role": role})).await
    };
    for (bad, reason) in [
        (json!({"kind": "Robot", "name": "r2"}), "User, Group or ServiceAccount"),
        (json!({"kind": "User", "name": ""}), "required"),
        (json!({"kind": "ServiceAccount", "name": "CI bot"}), "lowercase"),
        (json!({"kind": "Group", "name": "system:authenticated"}), "reserved"),
    ] {
        ask(bad, "view").await.refused_at(422, "subject", reason);
    }
    ask(subject("bob"), "cluster-admin").await.refused_at(
        422,
        "role",
        "Choose one of: view, edit, admin.",
    );
    admin.put("/settings", json!({"offered_roles": ["cluster-admin"]})).await.refused_at(
        422,
        "offered_roles",
        "quota",
    );

    cluster
        .admin()
        .run(&format!("create clusterrole {name} --verb=list --resource=secrets"))
        .await
        .ok();
    admin.put("/settings", json!({"offered_roles": [name]})).await.ok();
    site.app.grant(&ask(subject("bob"), &name).await.ok()).await;
    assert!(cluster.user("bob", &[]).can(&format!("list secrets -n {name}")).await);
}
