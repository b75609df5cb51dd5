//! A tenant's first day and an admin's by keyboard alone, and the manual's walk through the demo.

use fantoccini::key::Key;
use leasehold::sandbox::scratch_dir;
use serde_json::json;

use crate::support::{Browser, Cluster, NEW, Site, TestApp, app::PASSWORD, demo, unique};

const PHONE: u32 = 390;

async fn sign_in(browser: &Browser, person: &str) {
    browser.tab_to("name").await;
    browser.keys(&format!("{person}{}{PASSWORD}{}", Key::Tab, Key::Enter)).await;
    browser.wait_for("Sign out").await;
}

#[tokio::test]
async fn a_namespace_is_requested_found_and_approved_by_keyboard_alone() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let name = unique("keyed");
    browser.resize(PHONE, 800).await;
    browser.goto(&site.app.url).await;
    sign_in(&browser, "alice").await;
    browser.enter("Menu").await;
    browser.enter("Requests").await;
    browser.wait_for("No request here").await;
    browser.enter("Skip to the content").await;
    browser.enter("New request").await;
    browser.wait_for("What is asked for").await;
    browser.wait_for_scripts().await;
    browser.tab_to("namespace").await;
    browser.keys(&name).await;
    // The form is drawn again as it is typed, and must keep the focus.
    browser.sees("#preview", &name).await;
    browser.keys(&format!("{}m", Key::Tab)).await;
    browser.sees("#preview", "profile medium").await;
    browser.tab_to("reason").await;
    browser.keys("No mouse").await;
    browser.enter("Make the request").await;
    browser.sees("#state", "pending").await;
    let complaints = browser.console().await;
    browser.goto(&site.app.url).await;
    browser.enter("Sign out").await;
    browser.wait_for("Password").await;

    sign_in(&browser, "admin").await;
    browser.wait_for_scripts().await;
    browser.keys(&format!("/mouse{}", Key::Enter)).await;
    browser.wait_for("For “mouse”").await;
    browser.enter(&format!("Create {name} on main with profile medium")).await;
    browser.wait_for("Show the YAML diff").await;
    browser.enter("Show the YAML diff").await;
    browser.wait_for("+ kind: ResourceQuota").await;
    browser.enter("Approve").await;
    browser.sees("#state", "applied").await;
    assert_eq!([complaints, browser.console().await].concat(), [""; 0]);
    browser.close().await;
}

#[tokio::test]
async fn an_admin_follows_the_checklist_by_keyboard_alone() {
    let (app, cluster, browser) =
        tokio::join!(TestApp::start(), Cluster::shared(NEW), Browser::open());
    let follow = async |step: &str, field: &str| {
        browser.enter("Home").await;
        browser.wait_for("Set up Leasehold").await;
        browser.enter("Skip to the content").await;
        browser.enter(step).await;
        browser.text(&format!("[name={field}]")).await;
        browser.wait_for_scripts().await;
        browser.enter("Skip to the content").await;
        browser.tab_to("name").await;
    };
    browser.goto(&app.url).await;
    sign_in(&browser, "admin").await;

    follow("Register a cluster", "kubeconfig").await;
    browser.keys(&format!("main{}", Key::Tab)).await;
    // As a paste would put it in.
    let paste = format!("document.execCommand('insertText', false, {})", json!(cluster.account));
    browser.script(&paste).await;
    browser.enter("Register").await;
    browser.wait_for("The cluster is registered.").await;

    follow("Add a second approver", "password").await;
    browser.keys(&format!("second{}{PASSWORD}{}", Key::Tab, Key::Enter)).await;
    browser.wait_for("The account second is created.").await;

    follow("Create a first tenant", "owners").await;
    browser.keys(&format!("maps{}second{}", Key::Tab, Key::Enter)).await;
    browser.wait_for("The tenant is created.").await;
    let steps = app.admin.items("/setup").await;
    assert!(steps.iter().all(|step| step["state"] != "todo"), "{steps:?}");
    browser.close().await;
}

#[tokio::test]
async fn the_walk_through_the_demo_goes_as_it_is_written() {
    let dir = scratch_dir("walk").unwrap();
    let ((_demo, ready), browser) = tokio::join!(demo::start(&dir), Browser::open());
    let url = ready["url"].as_str().unwrap();
    let sign_in = async |name: &str| {
        browser.sign_in(url, name, ready["users"][name]["password"].as_str().unwrap()).await;
    };
    sign_in("alice").await;
    browser.press("Request a namespace").await;
    browser.fill_all(&[("namespace", "search-walk"), ("reason", "A first try")]).await;
    browser.sees("#preview", "Who approves").await;
    browser.press("Make the request").await;
    browser.wait_for("Your request is made.").await;
    browser.press("Home").await;
    browser.wait_for("Deployment/indexer").await;
    browser.press("Request this quota").await;
    browser.wait_for("This is the fix for a denial").await;
    let fix = browser.url().await;

    sign_in("admin").await;
    browser.press("Create search-walk on sandbox with profile small").await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;
    browser.goto(&fix).await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;

    browser.goto(&format!("{url}/profiles/medium/edit")).await;
    browser.fill("[name='quota.pods']", "60").await;
    browser.sees("#impact-in-short", "1 namespace would need a roll-out").await;
    let in_sight = "document.querySelector('#impact-in-short').scrollIntoView();
        return document.querySelector('#impact h2').getBoundingClientRect().top >= 0";
    assert_eq!(browser.script(in_sight).await, true, "the impact is off screen at Save");
    browser.press("Save").await;
    browser.wait_for("Saved as revision 2").await;
    browser.fill("[name=reason]", "More pods").await;
    browser.press("Request the roll-out").await;
    browser.click("a[href^='/requests/']").await;
    browser.press("Approve").await;
    browser.sees("#state", "applied").await;

    browser.press("Audit trail").await;
    browser.fill("[name=target]", "medium").await;
    browser.press("Filter").await;
    browser.wait_for("profile.changed").await;
    browser.close().await;
}
