//! Walks through the demo's pages, and saves a picture of each in `target/tmp/screenshots` to be looked at.

use std::path::Path;

use leasehold::sandbox::scratch_dir;

use crate::support::{Browser, demo};

/// Who looks, the picture's name, the page, and words that show that it is whole.
const TOUR: &[(&str, &str, &str, &str)] = &[
    ("alice", "home", "/", "Refused by the cluster"),
    ("alice", "namespace", "/clusters/sandbox/namespaces/search-dev", "Deployment/indexer"),
    ("alice", "revision", "/clusters/sandbox/namespaces/search-dev/revisions/1", "The whole bundle"),
    ("alice", "new-request", "/requests/new?namespace=search-test&quota.requests.cpu=2", "Budget after approval"),
    ("alice", "new-access", "/requests/new?kind=access&subject.name=bob&expires_in=8", "Write a duration"),
    ("alice", "preflight", "/clusters/sandbox/namespaces/search-dev/preflight", "Every refusal at once"),
    ("alice", "tenant", "/tenants/search", "search-prod"),
    ("alice", "account", "/account", "API tokens"),
    ("admin", "admin-home", "/", "Waiting for you"),
    ("admin", "inbox", "/inbox", "Approve the ticked"),
    ("admin", "requests", "/requests", "payments-ledger"),
    ("admin", "review", "/requests/4", "Budget after approval"),
    ("admin", "denials", "/denials", "Deployment/indexer"),
    ("admin", "fleet", "/clusters", "Promised"),
    ("admin", "remove-cluster", "/clusters/sandbox/remove", "Type its name"),
    ("admin", "denial", "/denials/1", "What mends it"),
    ("admin", "denial-trends", "/denials/trends", "By rule"),
    ("admin", "paste", "/denials/paste?text=pods+is+forbidden:+exceeded+quota:+leasehold", "has no room"),
    ("admin", "audit-events", "/clusters/sandbox/audit", "From a log shipper"),
    ("admin", "cluster", "/clusters/sandbox", "reachable"),
    ("admin", "new-cluster", "/new/cluster", "How its people sign in"),
    ("admin", "adopt", "/clusters/sandbox/adopt", "By a label"),
    ("admin", "profiles", "/profiles", "large"),
    ("admin", "profile", "/profiles/small/edit", "What a roll-out would change"),
    ("admin", "guardrails", "/guardrails", "no-node-ports"),
    ("admin", "guardrail", "/guardrails/replica-cap", "It compiles"),
    ("admin", "workflows", "/workflows", "It would get"),
    ("admin", "workflow", "/workflows/view-access", "It would get"),
    ("admin", "notices", "/notices", "Deliveries"),
    ("admin", "new-channel", "/new/channel", "Signing secret"),
    ("admin", "operators", "/operators", "version 1"),
    ("admin", "operator", "/operators/cache", "after narrowing"),
    ("admin", "installation", "/clusters/sandbox/operators/cache", "search-prod: yes"),
    ("admin", "install", "/requests/7", "What changes"),
    ("admin", "people", "/users", "alice"),
    ("admin", "offboarding", "/users/alice/offboarding", "Successor"),
    ("admin", "access", "/access", "Owns the tenant"),
    ("admin", "audit", "/audit?limit=15", "Next page"),
];

#[tokio::test]
#[ignore = "takes pictures"]
async fn every_page_in_light_and_in_dark_at_phone_width() {
    let (_demo, ready) = demo::start(&scratch_dir("tour").unwrap()).await;
    let (url, folder) = (ready["url"].as_str().unwrap(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots"));
    for (look, width) in [("wide", 1280), ("phone", 390)] {
        let browser = if look == "wide" { Browser::open().await } else { Browser::dark().await };
        browser.resize(width, 800).await;
        for pages in TOUR.chunk_by(|first, second| first.0 == second.0) {
            browser.sign_in(url, pages[0].0, ready["users"][pages[0].0]["password"].as_str().unwrap()).await;
            for (_, name, path, words) in pages {
                browser.goto(&format!("{url}{path}")).await;
                browser.wait_for(words).await;
                browser.screenshot(folder.join(format!("{look}-{name}.png"))).await;
            }
        }
        browser.close().await;
    }
}
