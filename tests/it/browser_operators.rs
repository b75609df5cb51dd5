//! An operator goes from a file to a tenant's namespace, in a real browser.

use crate::support::{Browser, Site, at, operator::TestOperator};

#[tokio::test]
async fn an_operator_is_uploaded_installed_granted_and_given_one_more_rule() {
    let (((site, cluster), browser), operator) =
        (tokio::join!(Site::start(), Browser::open()), TestOperator::new());
    let (app, name, own) = (&site.app, &operator.name, site.namespace("search").await);
    let second = app.user("second", serde_json::json!({"admin": true})).await;
    let approve = async || {
        browser.fill("[name=reason]", "A test").await;
        browser.press("Make the request").await;
        browser.wait_for("Your request is made.").await;
        second.approve(&second.items("/requests?waiting=me").await[0]).await.ok();
        browser.sees("#state", "applied").await;
    };
    app.sign_in(&browser, "admin").await;
    browser.press("Operators").await;
    browser.press("Upload an operator").await;
    browser.fill("[name=name]", name).await;
    browser.upload("[data-into=f-manifest]", &operator.manifest()).await;
    browser.press("Upload").await;
    browser.sees("#findings", "can read Secrets cluster-wide").await;
    browser.sees("#clusters", "Its CRDs suit this version as they are.").await;
    browser.press("Request its install").await;
    browser.sees("#preview", &format!("Install the operator {name}, version 1, on main")).await;
    approve().await;
    let installation = format!("{}/clusters/main/operators/{name}", app.url);

    app.sign_in(&browser, "alice").await;
    browser.press(&own).await;
    browser.press("Request an operator").await;
    approve().await;
    browser.press("Open the namespace").await;
    browser.press("extra rules").await;
    browser.select("[name='subject.kind']", "ServiceAccount").await;
    let rules = "- {apiGroups: [''], resources: [serviceaccounts/token], verbs: [create]}";
    browser
        .fill_all(&[
            ("subject.name", name),
            ("subject.namespace", &operator.home),
            ("rules", rules),
        ])
        .await;
    browser.sees("#preview", "can mint ServiceAccount tokens").await;
    approve().await;

    app.sign_in(&browser, "admin").await;
    browser.goto(&installation).await;
    browser.sees("#watch", &format!("WATCH_NAMESPACES={own},{}", operator.home)).await;
    browser.sees("#answers", &format!("{own}: yes")).await;
    browser.press("main").await;
    browser.sees("#scan", "The cluster has no nodes.").await;
    browser.goto(&format!("{}{}", app.url, at(&own))).await;
    browser.press(&format!("Revoke {name}")).await;
    browser.sees("#confirmation", "Its custom resources stay").await;
    browser.press(&format!("Revoke the operator {name}")).await;
    cluster.admin().loses(&format!("list secrets -n {own} --as {}", operator.account())).await;
    browser.close().await;
}
