//! A stream of requests through crashes, restarts, expired watches and 429s.
//!
//! `LEASEHOLD_FAULTS` sets how many, and `LEASEHOLD_SEED` which.

use std::{cell::Cell, collections::BTreeSet, time::Duration};

use leasehold::sandbox::{Durability, Postgres, free_port, scratch_dir};
use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::{Api, Cluster, NEW, TestApp, eventually, setting};

const BUDGET: usize = 12;
const KINDS: u64 = 5;
/// Gives Leasehold's account no share of the API server, which then refuses its calls with 429.
const THROTTLE: &str = r#"
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: throttled}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, lendablePercent: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: throttled}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: throttled}
  rules:
    - subjects: [{kind: Group, group: {name: "system:serviceaccounts:leasehold-system"}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
"#;

/// None unless the call was acknowledged.
async fn post(api: &Api, path: &str, body: Value) -> Option<Value> {
    api.request(Method::POST, path)
        .json(&body)
        .send()
        .await
        .ok()?
        .error_for_status()
        .ok()?
        .json()
        .await
        .ok()
}

#[tokio::test]
async fn every_acknowledged_approval_is_applied_and_nothing_else_is() {
    let (dir, seed) = (scratch_dir("postgres").unwrap(), setting("LEASEHOLD_SEED", 1));
    let (postgres, mut cluster) =
        tokio::join!(Postgres::start(&dir, Durability::Throwaway), Cluster::start(NEW));
    let mut postgres = postgres.unwrap();
    let mut site =
        TestApp::start_on(&postgres, free_port().unwrap(), &[]).await.with_tenants(&cluster).await;
    site.set_budget(json!({"requests.cpu": BUDGET.to_string()})).await;
    let (alice, admin, done) = (site.alice.clone(), site.app.admin.clone(), Cell::new(false));

    let (root, audit_log) = (cluster.admin(), cluster.audit_file());
    let throttled =
        || std::fs::read_to_string(&audit_log).unwrap().matches(r#""code":429"#).count();
    site.app.grant(&alice.ask("namespace", "team-0", json!({"profile": "small"})).await.ok()).await;

    let faults = async {
        let mut random = StdRng::seed_from_u64(seed);
        for count in 0..setting("LEASEHOLD_FAULTS", 6) {
            sleep(Duration::from_millis(random.random_range(200..2000))).await;
            match if count < KINDS { count } else { random.random_range(0..KINDS) } {
                0 => {
                    site.app.kill();
                    site.app.resume().await;
                }
                1 => {
                    postgres.stop();
                    postgres.resume().await.unwrap();
                }
                2 => {
                    cluster.plane.stop_api_server();
                    cluster.plane.resume_api_server().await.unwrap();
                }
                // A new API server remembers no earlier change, so the watches of a server that
                // slept have expired.
                3 => {
                    site.app.signal(Signal::SIGSTOP);
                    root.run("delete limitranges --all-namespaces --all").await.ok();
                    cluster.plane.stop_api_server();
                    cluster.plane.resume_api_server().await.unwrap();
                    site.app.signal(Signal::SIGCONT);
                }
                _ => {
                    let before = throttled();
                    root.apply(THROTTLE).await.ok();
                    eventually("a call gets a 429", async || {
                        (throttled() > before).then_some(()).ok_or(String::new())
                    })
                    .await;
                    sleep(Duration::from_millis(random.random_range(200..2000))).await;
                    root.run_with(&["delete", "-f", "-"], THROTTLE).await.ok();
                }
            }
        }
        // A server that slept for long has lost the lead, and lists afresh. One that repairs is
        // watching.
        root.run("-n team-0 delete limitranges --all").await.ok();
        root.sees("-n team-0 limitrange leasehold", json!({"kind": "LimitRange"})).await;
        cluster.plane.stop_api_server();
        cluster.plane.resume_api_server().await.unwrap();
        site.app.logs("a watch has expired").await;
        done.set(true);
    };
    let stream = async {
        let (mut random, mut acknowledged) = (StdRng::seed_from_u64(seed), Vec::new());
        while !done.get() {
            sleep(Duration::from_millis(100)).await;
            let mut ask = match random.random_range(0..4) {
                0 => json!({"kind": "namespace", "profile": "small"}),
                cpu => json!({"kind": "quota", "quota": {"requests.cpu": cpu}}),
            };
            let namespace = random.random_range(0..8);
            let common = json!({"tenant": "search", "cluster": "main", "namespace": format!("team-{namespace}"), "reason": "r"});
            json_patch::merge(&mut ask, &common);
            let Some(request) = post(&alice, "/requests", ask).await else { continue };
            let verb = if random.random_bool(0.8) { "approve" } else { "reject" };
            let decision = json!({"digest": request["digest"], "comment": "c"});
            let decided =
                post(&admin, &format!("/requests/{}/{verb}", request["id"]), decision).await;
            acknowledged.extend(decided.filter(|_| verb == "approve"));
        }
        acknowledged
    };
    let ((), acknowledged) = tokio::join!(faults, stream);

    assert!(!acknowledged.is_empty());
    for request in &acknowledged {
        admin.wait_for(request, "applied").await;
    }
    admin.finds("/fleet", json!({"out_of_sync": 0, "cluster": {"paused": null}})).await;

    let sql =
        "select distinct on (n.name) n.name, q.state, r.bundle #>> '{ResourceQuota/leasehold,spec,hard,requests.cpu}'
        from namespaces n join revisions r on r.namespace_id = n.id join requests q on q.id = r.request
        order by n.name, r.number desc";
    let latest: Vec<(String, String, String)> =
        sqlx::query_as(sql).fetch_all(&mut site.app.database().await).await.unwrap();
    let mut total = 0;
    for (name, state, cpu) in &latest {
        assert_eq!(state, "applied");
        assert_eq!(
            root.get(&format!("-n {name} quota leasehold")).await["spec"]["hard"]["requests.cpu"],
            **cpu
        );
        root.sees(&format!("-n {name} limitrange leasehold"), json!({"kind": "LimitRange"})).await;
        total += cpu.parse::<usize>().unwrap();
    }
    let live = root
        .run("get namespaces -l leasehold.dev/tenant -o jsonpath={.items[*].metadata.name}")
        .await
        .ok();
    assert_eq!(
        BTreeSet::from_iter(live.split_whitespace()),
        latest.iter().map(|(name, ..)| name.as_str()).collect()
    );
    assert!(total <= BUDGET, "{total}");
    admin.sees("/tenants/search", json!({"charged": {"requests.cpu": total.to_string()}})).await;
    let expired = site.app.log().matches("a watch has expired").count();
    println!(
        "{} approvals were applied, through {} 429s and {expired} expired watches",
        acknowledged.len(),
        throttled()
    );
}
