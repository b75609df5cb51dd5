//! From an empty Leasehold to a tenant's pods, in a real browser.

use serde_json::json;

use crate::support::{
    Browser, Cluster, NEW, Site, TestApp, app::PASSWORD, assert_has, unique, workloads,
};

const REASON: &str = "<script>alert(1)</script> ניסוי 試験 {{ 1 + 1 }}";

#[tokio::test]
async fn a_namespace_is_requested_approved_used_and_enlarged() {
    let (app, cluster, browser) =
        tokio::join!(TestApp::start(), Cluster::shared(NEW), Browser::open());
    let (own, next_door) = (unique("search"), unique("payments"));
    app.sign_in(&browser, "admin").await;
    browser.press("Register a cluster").await;
    browser.fill("[name=name]", "main").await;
    browser.fill("[name=kubeconfig]", "kind: Pod").await;
    browser.sees("#field-kubeconfig", "This is not one kubeconfig").await;
    browser.upload("[data-into=f-kubeconfig]", &cluster.account).await;
    browser.press("Register").await;
    browser.wait_for("The cluster is registered.").await;
    browser.goto(&format!("{}/new/user", app.url)).await;
    browser.fill_all(&[("name", "alice"), ("password", PASSWORD)]).await;
    browser.press("Create the account").await;
    browser.wait_for("The account alice is created.").await;
    browser.press("Home").await;
    browser.press("Create a tenant").await;
    browser
        .fill_all(&[("name", "search"), ("owners", "alice"), ("budget.requests.cpu", "4")])
        .await;
    browser.press("Create the tenant").await;
    browser.wait_for("The tenant is created.").await;
    let bob = app.user("bob", json!({})).await;
    app.admin.post("/tenants", json!({"name": "payments", "owners": ["bob"]})).await.ok();
    app.grant(
        &bob.ask("namespace", &next_door, json!({"tenant": "payments", "profile": "small"}))
            .await
            .ok(),
    )
    .await;

    app.sign_in(&browser, "alice").await;
    browser.press("Request a namespace").await;
    browser.sees("#budget", "4 left").await;
    browser.fill_all(&[("namespace", &own), ("quota.requests.memory", "4GB")]).await;
    browser.sees("[id='field-quota.requests.memory']", "Did you mean 4Gi?").await;
    browser.fill_all(&[("quota.requests.memory", "1.5Gi"), ("reason", REASON)]).await;
    browser.sees("#preview", "requests.memory 1.5Gi").await;
    browser.sees("#budget", "3 left").await;
    browser.press("Make the request").await;
    browser.sees("#state", "pending").await;
    assert!(!browser.text("form.card").await.contains("Approve"));

    app.sign_in(&browser, "admin").await;
    browser.press(&format!("Create {own} on main with profile small")).await;
    browser.wait_for("alice can manage workloads and access.").await;
    assert_eq!(browser.text("#reason").await, REASON);
    browser.press("Show the YAML diff").await;
    browser.wait_for("+ kind: ResourceQuota").await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;

    app.sign_in(&browser, "alice").await;
    browser.press(&own).await;
    browser.sees("#denials", "No denial is open").await;
    let kubectl = cluster.user("alice", &[]);
    kubectl
        .create(workloads::deployment(&own, "web", 2, workloads::requesting("cpu", "600m")))
        .await;
    kubectl
        .run(&format!("get secrets -n {next_door}"))
        .await
        .refused("cannot list resource \"secrets\"");
    browser.sees("#denials", "It needs 600m more requests.cpu, and 600m of 1 is in use.").await;
    browser.sees("#usage", "600m of 1").await;
    assert_has(browser.text("#denials").await, "Deployment/web");

    browser.press("Request this quota").await;
    browser.wait_for("Your request is made.").await;
    browser.wait_for("The quota for requests.cpu goes from 1 to 1.8.").await;
    app.grant(&app.admin.items("/requests?state=pending").await[0]).await;
    browser.sees("#state", "applied").await;
    kubectl
        .sees(
            &format!("quota leasehold -n {own}"),
            json!({"spec": {"hard": {"requests.cpu": "1800m"}}}),
        )
        .await;
    kubectl.sees(&format!("deployment web -n {own}"), json!({"status": {"replicas": 2}})).await;
    browser.close().await;
}

#[tokio::test]
async fn forms_work_without_javascript_and_keep_what_was_typed() {
    let ((Site { app, .. }, _), browser) =
        tokio::join!(Site::start(), Browser::without_javascript());
    app.sign_in(&browser, "carol").await;
    browser.press("Request a namespace").await;
    browser.fill("[name=reason]", REASON).await;
    let name = unique("search");
    for (namespace, cpu, field, reason) in [
        ("kube-mine", "1", "namespace", "reserved for Kubernetes"),
        ("My_Space", "1", "namespace", "Did you mean my-space?"),
        (&name, "two", "quota.requests.cpu", "cannot be read as a quantity"),
        (&name, "9", "quota.requests.cpu", "the budget has 8 of 8 left"),
    ] {
        browser.fill_all(&[("namespace", namespace), ("quota.requests.cpu", cpu)]).await;
        browser.press("Make the request").await;
        browser.sees(&format!("[id='field-{field}']"), reason).await;
        assert_eq!(
            [browser.value("[name=namespace]").await, browser.value("[name=reason]").await],
            [namespace, REASON]
        );
    }
    browser.fill("[name='quota.requests.cpu']", " 2 ").await;
    browser.press("Preview").await;
    browser.sees("#preview", "requests.cpu 2,").await;
    browser.press("Make the request").await;
    browser.wait_for("Your request is made.").await;
    let page = browser.url().await;

    app.sign_in(&browser, "admin").await;
    browser.goto(&page).await;
    browser.press("Reject").await;
    browser.sees("#field-comment", "Say why it is rejected.").await;
    browser.fill("[name=comment]", "One core will do.").await;
    browser.press("Ask for changes").await;
    browser.wait_for("It waits for carol to edit it.").await;

    app.sign_in(&browser, "carol").await;
    browser.goto(&page).await;
    browser.press("Edit").await;
    browser.fill("[name='quota.requests.cpu']", "1").await;
    browser.press("Save the request").await;
    browser.wait_for("requests.cpu 1,").await;
    browser.fill("[name=comment]", "Or none at all.").await;
    browser.press("Comment").await;
    browser.sees(".timeline", "Or none at all.").await;
    browser.press("Withdraw").await;
    browser.press("Withdraw the request").await;
    browser.sees("#state", "withdrawn").await;
    browser.close().await;
}
