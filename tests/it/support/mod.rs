//! What lets a test read like a story.

pub mod api;
pub mod app;
pub mod audit;
pub mod browser;
pub mod browser_checks;
pub mod cluster;
pub mod demo;
pub mod guardrails;
pub mod mailpit;
pub mod manifests;
pub mod notices;
pub mod npm;
pub mod oidc;
pub mod operator;
pub mod pages;
pub mod program;
pub mod receiver;
pub mod refuser;
pub mod relay;
pub mod shortcuts;
pub mod terminal;
pub mod tour;
pub mod workloads;

use std::time::{Duration, Instant};

pub use api::Api;
pub use app::{Site, TestApp};
pub use browser::Browser;
pub use cluster::{Cluster, NEW, OLD};
pub use pages::Pages;
pub use shortcuts::{assert_includes, at, subject};

const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `probe` is `Ok`. Its last `Err` says what was seen instead.
pub async fn eventually<T>(what: &str, probe: impl AsyncFn() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe().await {
            Ok(found) => return found,
            Err(seen) if Instant::now() > deadline => panic!("waited in vain until {what}: {seen}"),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// A name that no other test has, since namespaces of all tests share a cluster.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{:06x}", rand::random_range(0..1 << 24))
}

#[track_caller]
pub fn assert_has(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{words:?} is not in: {text}");
}
