//! Roles that are given for good or for a time, and taken back.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Pages, Site, assert_has, assert_includes, at, subject};

/// In seconds. On a busy machine a short grant may end before a test has seen it in force. That
/// shows nothing, so the test tries the next.
const SPANS: [i64; 3] = [3, 15, 59];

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
    let write = format!("-n {name} create configmap note --dry-run=server");

    let mut seen_in_force = false;
    for seconds in SPANS {
        let fields =
            json!({"subject": subject("bob"), "role": "edit", "expires_in": format!("{seconds}s")});
        let request = site.carol.ask("access", &name, fields).await.ok();
        let summary = format!("bob can edit workloads in {name} for {seconds} seconds");
        assert_eq!(request["summary"], summary);
        assert_eq!(site.alice.approve(&request).await.ok()["state"], "pending");
        bob.run(&write).await.refused("forbidden");

        let earliest_end = Utc::now() + TimeDelta::seconds(seconds);
        site.app.grant(&request).await;
        let shown = site.alice.get(&at(&name)).await.ok();
        let written = bob.run(&write).await;
        seen_in_force = Utc::now() < earliest_end;
        bob.loses(&format!("get configmaps -n {name}")).await;
        if seen_in_force {
            written.ok();
            let grant = &shown["grants"][2];
            let approvers = ["alice", "admin"];
            assert_includes(grant, json!({"request": request["id"], "approvers": approvers}));
            assert!(time(&grant["ends_at"]) >= earliest_end, "its time runs from approval");
            assert!(Utc::now() >= time(&grant["ends_at"]), "it ended early");
            break;
        }
    }
    assert!(seen_in_force, "even the longest grant ended before it could be used");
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
    let read = format!("list pods -n {name}");

    for seconds in SPANS {
        let span = TimeDelta::seconds(seconds);
        let earliest_end = Utc::now() + span;
        let fields =
            json!({"subject": subject("bob"), "role": "view", "expires_in": format!("{seconds}s")});
        site.change("access", &name, fields).await;
        site.app.kill();
        let killed_in_time = Utc::now() < earliest_end;
        if killed_in_time {
            tokio::time::sleep(span.to_std().unwrap()).await;
            assert!(bob.can(&read).await);
        }
        site.app.resume().await;
        bob.loses(&read).await;
        if killed_in_time {
            return;
        }
    }
    panic!("even the longest grant ended before the server could be stopped");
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
async fn a_title_that_opens_with_a_group_is_capitalised() {
    let (site, _cluster) = Site::start().await;
    let name = site.namespace("titled").await;
    let group = json!({"kind": "Group", "name": "on-call"});
    let granted = site.change("access", &name, json!({"subject": group, "role": "edit"})).await;
    assert_eq!(granted["summary"], format!("Group on-call can edit workloads in {name}"));

    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]);
    let extra = site.change("permission", &name, json!({"subject": group, "rules": rules})).await;
    assert_has(&extra["summary"], "Group on-call gets extra rules");
    assert_has(&extra["warnings"], "Group on-call can read Secrets");

    let form = format!("/requests/new?kind=revoke&place=main/{name}");
    let choices = Pages::of(&site.app.url, "carol").await.get(&form).await.texts("option");
    assert_has(choices.join("\n"), "Group on-call: edit, by request");
    let revoke = site.carol.ask("revoke", &name, json!({"grant": granted["id"]})).await.ok();
    assert_eq!(revoke["summary"], format!("Group on-call loses the role edit in {name}"));
    assert_has(&revoke["warnings"], "Group on-call keeps");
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
