//! The inbox in a browser, with JavaScript and without.

use serde_json::json;

use crate::support::{
    Browser, Site, assert_has,
    workloads::{deployment, requesting},
};

#[tokio::test]
async fn a_stuck_deployment_gets_its_pods_with_one_click_and_one_approval() {
    let ((site, cluster), browser) = tokio::join!(Site::start(), Browser::open());
    let (name, alice) = (site.namespace("click").await, cluster.user("alice", &[]));
    site.app.sign_in(&browser, "alice").await;
    browser.press("Denials").await;
    browser.sees("#denials", "No denial is open").await;
    alice.create(deployment(&name, "web", 4, requesting("cpu", "400m"))).await;
    browser.sees("#denials", "It lacks 2 pods. With 1 more for a rolling update").await;
    browser.press("Request this quota").await;
    browser.wait_for("The quota for requests.cpu goes from 1 to 2.").await;

    let review = browser.url().await;
    site.app.sign_in(&browser, "admin").await;
    browser.goto(&review).await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;
    alice.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 4}})).await;
    browser.goto(&format!("{}/denials?state=resolved", site.app.url)).await;
    browser.sees("#denials", "Deployment/web").await;
    browser.close().await;
}

#[tokio::test]
async fn a_log_is_pasted_filed_and_muted_without_javascript() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::without_javascript());
    site.namespace("paste").await;
    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/denials/paste", site.app.url)).await;
    browser
        .fill("[name=text]", r#"admission webhook "a.example" denied the request: <b>no</b> owner"#)
        .await;
    browser.press("Explain").await;
    browser.sees("#found", "The webhook a.example refused it: <b>no</b> owner.").await;
    browser.press("File in the inbox").await;
    browser.wait_for("a pasted log").await;
    browser.press("Mute").await;
    browser.sees("#state", "muted").await;

    browser.goto(&format!("{}/clusters/main", site.app.url)).await;
    browser.press("Audit events").await;
    browser.press("Make a token").await;
    assert_has(browser.value("#kubeconfig").await, "/api/v1/clusters/main/audit");
    browser.press("Revoke").await;
    browser.press("Revoke the token").await;
    browser.wait_for("There is none").await;
    browser.close().await;
}
