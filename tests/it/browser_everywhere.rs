//! What holds on every page: it is accessible, fits its window, and keeps the console clean under
//! the CSP.

use std::path::Path;

use leasehold::web::pages;
use regex::Regex;

use crate::support::{
    Browser, assert_has,
    tour::{EMPTY, FULL, Tour},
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
async fn axe_and_the_console_find_nothing_in_light_in_dark_at_phone_width_or_with_large_text() {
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
    let browser = Browser::with_large_text().await;
    let check = async |name: String| {
        let size = browser.script("return getComputedStyle(document.body).fontSize").await;
        assert_eq!(size, "28px", "{name} does not follow the browser's size of text");
        if browser.is_too_wide().await {
            faults.push(format!("{name} is wider than its window with large text"));
        }
    };
    tour.walk(&browser, check).await;
    browser.close().await;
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
