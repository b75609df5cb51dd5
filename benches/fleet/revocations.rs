//! How late a timed grant's binding leaves the cluster: in quiet, behind a backlog, and when every
//! open connection falls silent.

use std::time::Duration;

use chrono::{DateTime, Utc};
use leasehold::cluster::kinds;
use serde_json::{Value, json};

use crate::{
    judge,
    relay::Relay,
    site::Site,
    stage::{Stage, settle},
};

const TRIALS: usize = 8;
const PENDING: usize = 2600;
const APPROVALS: usize = 500;
/// It is the first tenant's, and the backlogs are the second's.
const NAMESPACE: &str = "timed-0";

struct Bench<'a> {
    stage: &'a Stage,
    site: &'a Site,
}

pub async fn measure(stage: &Stage) -> bool {
    let mut site = Site::start(stage, "revocations", 2).await;
    site.grant(&site.ask("timed", 2, 2).await).await;
    let to_database = Relay::to_database(&site.database_url).await;
    let to_cluster = Relay::to_api_server(&stage.plane.account).await;
    site.database_url = to_database.account.clone();
    site.restart().await;
    site.patch("/clusters/main", json!({"kubeconfig": to_cluster.account})).await;
    let bench = Bench { stage, site: &site };

    let mut met = judge("Seconds late, in quiet", bench.latest(|| {}).await, 2.0);
    let late = bench.latest(|| to_database.hold_those_that_are_open()).await;
    met &= judge("Seconds late, after Postgres' connections fall silent", late, 15.0);
    let late = bench.latest(|| to_cluster.hold_those_that_are_open()).await;
    met &= judge("Seconds late, after the cluster's connections fall silent", late, 15.0);
    met &= judge("Seconds late, behind 500 approvals", bench.behind_approvals().await, 2.0);
    met & bench.behind_pending_requests().await
}

impl Bench<'_> {
    /// The worst of the trials. `fault` comes once each grant is in force.
    async fn latest(&self, fault: impl Fn()) -> f64 {
        let mut latest = 0_f64;
        for _ in 0..TRIALS {
            let end = self.grant(2).await;
            fault();
            latest = latest.max(self.lateness(end).await);
        }
        latest
    }

    async fn behind_approvals(&self) -> f64 {
        let requests = self.site.ask("backlog", APPROVALS, 2).await;
        settle().await;
        let end = self.grant(5).await;
        tokio::join!(self.lateness(end), self.site.grant(&requests)).0
    }

    /// Each approval there has all the other pending requests worked out again.
    async fn behind_pending_requests(&self) -> bool {
        let mut pending = Vec::new();
        for number in 0..PENDING {
            pending.push(self.ask_for_access("timed-1", &format!("user-{number}"), None).await);
        }
        let mut latest = 0_f64;
        let mut slowest = 0_f64;
        for request in &pending[..TRIALS] {
            let end = self.grant(2).await;
            let start = std::time::Instant::now();
            self.site.approve(request).await;
            slowest = slowest.max(start.elapsed().as_secs_f64());
            latest = latest.max(self.lateness(end).await);
        }
        println!("The slowest approval among {PENDING} pending requests took {slowest:.2} s.");
        judge(&format!("Seconds late, beside {PENDING} pending requests"), latest, 2.0)
    }

    async fn ask_for_access(&self, namespace: &str, user: &str, span: Option<String>) -> Value {
        let tenant = namespace.replace("timed", "team");
        let draft = json!({
            "kind": "access", "tenant": tenant, "cluster": "main", "namespace": namespace,
            "subject": {"kind": "User", "name": user}, "role": "edit", "expires_in": span,
            "reason": "To look into an incident",
        });
        self.site.post("/requests", draft).await
    }

    /// Returns when the grant ends, once it is in force.
    async fn grant(&self, seconds: u32) -> DateTime<Utc> {
        let request = self.ask_for_access(NAMESPACE, "visitor", Some(format!("{seconds}s"))).await;
        self.site.approve(&request).await;
        let end = sqlx::query_scalar("select due_at from namespaces where name = $1");
        let end = end.bind(NAMESPACE).fetch_one(&self.site.database).await.unwrap();
        while !self.is_bound().await {
            assert!(Utc::now() < end, "the grant ended before it was in force");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        end
    }

    async fn lateness(&self, end: DateTime<Utc>) -> f64 {
        tokio::time::sleep((end - Utc::now()).to_std().unwrap_or_default()).await;
        while self.is_bound().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        (Utc::now() - end).as_seconds_f64()
    }

    async fn is_bound(&self) -> bool {
        let bindings = self.stage.plane.client.list(kinds::ROLE_BINDING, NAMESPACE).await.unwrap();
        bindings.iter().any(|binding| binding["subjects"][0]["name"] == "visitor")
    }
}
