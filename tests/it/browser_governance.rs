//! An admin's and an owner's work in a real browser: workflows, grants, profiles, and a namespace's
//! life.

use serde_json::json;

use crate::support::{Browser, Site, assert_includes, at, subject, unique, workloads};

#[tokio::test]
async fn a_workflow_is_edited_tried_and_followed_from_the_inbox() {
    let ((site, cluster), browser) = tokio::join!(Site::start(), Browser::open());
    let (app, namespace) = (&site.app, site.namespace("search").await);
    app.sign_in(&browser, "admin").await;
    browser.press("Workflows").await;
    browser.press("Create a workflow").await;
    browser.fill_all(&[("name", "grants"), ("when", "role == 'edit'")]).await;
    browser.sees("#field-when", "There is no variable role.").await;
    browser.fill("[name=when]", "request.role == 'edit'").await;
    browser.click("[name='match.kinds'][value=access]").await;
    browser.press("Add a stage").await;
    browser.fill_all(&[("stages.1.name", "Owners"), ("stages.1.required", "2")]).await;
    browser.click("[name='stages.1.approvers.tenant_owners']").await;
    browser.press("Create the workflow").await;
    browser.wait_for("Nobody could satisfy the stage “Owners”").await;
    browser.fill("[name='stages.1.required']", "1").await;
    browser.press("Save").await;
    browser.wait_for("Saved.").await;
    browser.select("#trial [name=kind]", "access").await;
    browser.fill("[name='subject.name']", "bob").await;
    browser.sees("#routing", "The default").await;
    browser.select("[name=role]", "edit").await;
    browser.sees("#routing", "By the workflow grants.").await;

    for user in ["bob", "dave"] {
        let grant = json!({"subject": subject(user), "role": "edit", "expires_in": "8h"});
        site.carol.ask("access", &namespace, grant).await.ok();
    }
    for approver in ["admin", "alice"] {
        app.sign_in(&browser, approver).await;
        browser.press("Inbox").await;
        browser.wait_for(&format!("bob can edit workloads in {namespace} for 8 hours")).await;
        browser.press("Tick all").await;
        browser.press("Approve the ticked").await;
        browser.wait_for("You approved 2 requests.").await;
    }
    let (bob, writes) = (cluster.user("bob", &[]), format!("create pods -n {namespace}"));
    bob.gains(&writes).await;
    browser.press("Access review").await;
    browser.fill("[name=user]", "bob").await;
    browser.press("Filter").await;
    browser.wait_for("approved by admin, alice").await;
    browser.goto(&format!("{}{}", app.url, at(&namespace))).await;
    for _ in 0..2 {
        browser.press("Revoke").await;
        browser.press("Revoke the grant").await;
        browser.wait_for("The grant is revoked.").await;
        browser.goto(&browser.url().await).await;
    }
    bob.loses(&writes).await;
    browser.close().await;
}

#[tokio::test]
async fn a_namespace_is_adopted_controlled_released_and_restored_and_its_owner_leaves() {
    let ((site, cluster), browser) = tokio::join!(Site::start(), Browser::open());
    let (app, namespace) = (&site.app, unique("legacy"));
    cluster.admin().run(&format!("create namespace {namespace}")).await.ok();
    cluster.admin().create(workloads::pod(&namespace, "agent", workloads::privileged())).await;
    app.admin
        .put("/workflows/alone", json!({"stages": [], "match": {"kinds": ["rollout", "release"]}}))
        .await
        .ok();
    let second = app.user("second", json!({"admin": true})).await;
    app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/clusters/main/adopt", app.url)).await;
    browser
        .upload(
            "[data-into=f-csv]",
            &format!("\u{feff}namespace,tenant\r\n{namespace},search\r\nkube-system,search\r\n"),
        )
        .await;
    browser.select("[name=profile]", "small").await;
    browser.fill("[name=reason]", "Bringing it in").await;
    browser.press("Try it first").await;
    browser.wait_for("kube-system is reserved").await;
    browser.press("Make the requests").await;
    browser.press("Request 1 is made").await;
    browser.wait_for("agent: privileged").await;
    second.approve(&second.items("/requests").await[0]).await.ok();
    browser.press("Open the namespace").await;
    browser.press("Turn controls on").await;
    browser.click("[name=controls][value=access]").await;
    browser.click("[name=controls][value=quota]").await;
    browser.fill("[name=reason]", "Access and quota first").await;
    browser.press("Make the request").await;
    browser.wait_for("Your request is made.").await;
    let (alice, writes) = (cluster.user("alice", &[]), format!("create pods -n {namespace}"));
    alice.gains(&writes).await;

    browser.goto(&format!("{}/profiles/small/edit", app.url)).await;
    browser.fill("[name='quota.pods']", "25").await;
    browser.sees("#impact", "The quota for pods goes from 20 to 25.").await;
    browser.press("Save").await;
    browser.wait_for("Saved as revision 2.").await;
    browser.fill("[name=reason]", "More pods").await;
    browser.press("Request the roll-out").await;
    alice
        .sees(&format!("quota leasehold -n {namespace}"), json!({"spec": {"hard": {"pods": "25"}}}))
        .await;

    browser.goto(&format!("{}{}", app.url, at(&namespace))).await;
    browser.press("Release it").await;
    browser.sees("#preview", "agent").await;
    browser.fill("[name=reason]", "No longer needed").await;
    browser.press("Make the request").await;
    browser.press("Open the namespace").await;
    alice.loses(&writes).await;
    browser.press("Restore").await;
    browser.wait_for("Its release is called off.").await;
    alice.gains(&writes).await;
    browser.press("Protect it from release").await;
    browser.wait_for("It is protected from release.").await;

    browser.goto(&format!("{}/users/alice", app.url)).await;
    browser.press("Offboarding").await;
    browser.press("Offboard").await;
    browser.sees("#field-successor", "alice is the only owner of search").await;
    browser.fill("[name=successor]", "carol").await;
    browser.press("Offboard").await;
    browser.wait_for("alice is offboarded.").await;
    alice.loses(&writes).await;
    assert_includes(&app.admin.get("/tenants/search").await.ok(), json!({"owners": ["carol"]}));
    browser.press("Audit trail").await;
    browser.wait_for("user.offboarded").await;
    browser.close().await;
}
