//! What holds on every page: it is accessible, fits its window, and keeps the console clean under
//! the CSP.

use std::path::Path;

use fantoccini::key::Key;
use leasehold::web::pages;
use regex::Regex;

use crate::support::{
    Browser, Site,
    app::PASSWORD,
    assert_has,
    tour::{EMPTY, FULL, Tour},
    unique,
};

const WIDE: u32 = 1280;
const PHONE: u32 = 390;

async fn browser(dark: bool, width: u32) -> Browser {
    let browser = if dark { Browser::dark().await } else { Browser::open().await };
    browser.resize(width, 800).await;
    browser
}

#[test]
fn the_tour_leaves_out_no_page() {
    let no_page = Regex::new(r"(kubeconfig|bundle|export|rules|\.csv|oidc|callback)$").unwrap();
    let parameter = Regex::new(r"\{\w+\}").unwrap();
    let toured: Vec<_> =
        EMPTY.iter().chain(FULL).filter_map(|stop| stop.2.split('?').next()).collect();
    for route in pages::routes()
        .iter()
        .filter(|route| route.methods[0] == "GET" && !no_page.is_match(route.path))
    {
        let pattern =
            Regex::new(&format!("^{}$", parameter.replace_all(route.path, "[^/]+"))).unwrap();
        assert!(
            toured.iter().any(|path| pattern.is_match(path)),
            "{} is not on the tour",
            route.path
        );
    }
}

#[tokio::test]
async fn axe_and_the_console_find_nothing_in_light_or_in_dark_at_phone_width() {
    let (tour, mut faults) = (Tour::start().await, Vec::new());
    for (dark, width) in [(false, WIDE), (true, PHONE)] {
        let browser = browser(dark, width).await;
        let check = async |name: String| {
            faults.extend(
                browser
                    .faults()
                    .await
                    .into_iter()
                    .map(|fault| format!("{name} at {width}: {fault}")),
            );
        };
        tour.walk(&browser, check).await;

        // The checks do find what they are for.
        browser
            .script(r#"document.body.insertAdjacentHTML('beforeend', '<button style="color: red"></button>')"#)
            .await;
        let planted = browser.faults().await.concat();
        assert_has(&planted, "button-name");
        assert_has(&planted, "Content-Security-Policy");
        browser.close().await;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
#[ignore = "takes pictures"]
async fn screenshots_of_every_page() {
    let (tour, folder) =
        (Tour::start().await, Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots"));
    for (dark, width) in [(false, WIDE), (true, WIDE), (false, PHONE), (true, PHONE)] {
        let (browser, look) = (browser(dark, width).await, if dark { "dark" } else { "light" });
        tour.walk(&browser, async |name| {
            browser.screenshot(folder.join(format!("{look}-{width}/{name}.png"))).await
        })
        .await;
        browser.close().await;
    }
}

#[tokio::test]
async fn a_namespace_is_requested_found_and_approved_by_keyboard_alone() {
    let (((site, _), browser), name) =
        (tokio::join!(Site::start(), browser(false, PHONE)), unique("keyed"));
    let sign_in = async |person: &str| {
        browser.tab_to("name").await;
        browser.keys(&format!("{person}{}{PASSWORD}{}", Key::Tab, Key::Enter)).await;
        browser.wait_for("Sign out").await;
    };
    browser.goto(&site.app.url).await;
    sign_in("alice").await;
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

    sign_in("admin").await;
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
