//! Builds a small and a large installation through the API, and reads each server's peak memory.

use futures::future::join_all;
use serde_json::json;

use crate::{
    gateway::Caller,
    judge, pages,
    site::Site,
    stage::{Stage, settle},
};

pub async fn measure(stage: &Stage) -> bool {
    let (small, small_fits) = build(stage, "small", 500, 60.0).await;
    let (large, large_fits) = build(stage, "large", 5000, 200.0).await;
    pages::measure([small, large]).await && small_fits && large_fits
}

/// The small installation alone.
pub async fn memory(stage: &Stage) -> bool {
    let (_site, fits) = build(stage, "small", 500, 60.0).await;
    fits
}

/// An owner lists their namespaces and all their pods.
async fn use_gateway(site: &Site) {
    let credential = site.credential("owner-1").await;
    let caller = Caller::of(credential["kubeconfig"].as_str().unwrap(), None);
    for path in ["/api/v1/namespaces", "/api/v1/pods"] {
        join_all((0..8).map(|_| caller.get(path))).await;
    }
}

async fn build(stage: &Stage, name: &str, namespaces: usize, most: f64) -> (Site, bool) {
    let tenants = namespaces / 10;
    let mut site = Site::start(stage, name, tenants).await;
    site.patch("/clusters/main", json!({"gateway": true})).await;
    let sign_ins = async |site: &Site| join_all((0..8).map(|_| site.sign_in("owner-1"))).await;
    let requests = site.ask(name, namespaces, tenants).await;
    site.get("/requests?waiting=me").await;
    tokio::join!(site.grant(&requests), sign_ins(&site));
    sign_ins(&site).await;
    use_gateway(&site).await;
    let first = site.server.peak_megabytes();
    let mapped = crate::memory::mapped(&site.server.process);
    println!("Code and constants that are resident: {mapped:.0} MB");

    // A start lists everything that it watches.
    site.restart().await;
    sign_ins(&site).await;
    settle().await;
    sign_ins(&site).await;
    use_gateway(&site).await;
    let second = site.server.peak_megabytes();
    let fits = judge(
        &format!("Peak MB at {namespaces} namespaces ({second:.0} after a restart)"),
        first.max(second),
        most,
    );
    (site, fits)
}
