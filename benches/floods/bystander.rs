//! What everyone but the flooder sees.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use leasehold::cluster::kinds;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    site::{Site, answer, draft},
    stage::Stage,
};

/// Lets the reconciler finish one approval before the next page is timed.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(200);
/// It ends in the middle of the flood.
const GRANT_SECONDS: u64 = 8;
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);

/// In milliseconds: the median page and approval, and the slowest probe and review.
pub struct Experience {
    pub page: f64,
    pub approval: f64,
    pub probe: f64,
    pub review: f64,
}

async fn milliseconds<T>(call: impl Future<Output = T>) -> f64 {
    let started = Instant::now();
    call.await;
    started.elapsed().as_secs_f64() * 1000.0
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

impl Experience {
    pub async fn over(site: &Site, span: Duration) -> Self {
        let end = Instant::now() + span;
        let mut pages = Vec::new();
        let mut approvals = Vec::new();
        let mut probe = 0f64;
        let mut review = 0f64;
        while Instant::now() < end {
            let home = site.client.get(&site.url).header("cookie", &site.calm.cookie);
            pages.push(milliseconds(answer(home)).await);
            let ready = site.client.get(format!("{}/readyz", site.url));
            probe = probe.max(milliseconds(answer(ready)).await);
            review = review.max(milliseconds(ask_webhook(site)).await);
            let request = site.post(&site.calm, "/requests", new_quota()).await;
            approvals.push(milliseconds(site.approve(&request)).await);
            sleep(BETWEEN_ROUNDS).await;
        }
        Self { page: median(pages), approval: median(approvals), probe, review }
    }
}

/// Each differs from the one before.
fn new_quota() -> Value {
    static PODS: AtomicU32 = AtomicU32::new(100);
    let pods = PODS.fetch_add(1, Ordering::Relaxed);
    draft("calm", json!({"kind": "quota", "quota": {"pods": pods}}))
}

async fn ask_webhook(site: &Site) {
    let request = json!({
        "uid": "1",
        "operation": "CREATE",
        "namespace": "calm",
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}},
    });
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let reply = answer(site.client.post(&site.webhook_url).json(&review)).await;
    assert_eq!(reply["response"]["uid"], "1");
}

pub struct TimedGrant<'a> {
    stage: &'a Stage,
    user: String,
    /// Counted from before its approval, and so no later than its true end.
    end: Instant,
}

impl<'a> TimedGrant<'a> {
    pub async fn make(stage: &'a Stage, site: &Site, user: &str) -> Self {
        let fields = json!({
            "kind": "access",
            "subject": {"kind": "User", "name": user},
            "role": "edit",
            "expires_in": format!("{GRANT_SECONDS}s"),
        });
        let request = site.post(&site.calm, "/requests", draft("calm", fields)).await;
        let end = Instant::now() + Duration::from_secs(GRANT_SECONDS);
        site.approve(&request).await;
        site.wait_until_applied(&request).await;
        let grant = Self { stage, user: user.into(), end };
        assert!(grant.is_bound().await, "{user} was never bound");
        grant
    }

    /// Asks the API server until the binding is gone.
    pub async fn seconds_late(&self) -> f64 {
        sleep_until(self.end).await;
        while self.is_bound().await && self.end.elapsed() < GIVE_UP_AFTER {
            sleep(Duration::from_millis(50)).await;
        }
        self.end.elapsed().as_secs_f64()
    }

    async fn is_bound(&self) -> bool {
        let bindings = self.stage.plane.client.list(kinds::ROLE_BINDING, "calm").await.unwrap();
        bindings.iter().any(|binding| binding["subjects"][0]["name"] == self.user.as_str())
    }
}
