//! A cluster goes from 1.18 to the newest Kubernetes under a running Leasehold, which is otherwise
//! silent.

use std::cell::Cell;

use leasehold::sandbox::free_port;
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Site, TestApp, assert_includes, eventually,
    guardrails::{service, webhook_address},
};

/// Restarts the server, and lets it look at everything. The API server's audit log must show only
/// reads meanwhile.
async fn assert_only_reads_across_a_restart(site: &mut Site, cluster: &Cluster) {
    site.app.kill();
    let calls = || cluster.audit_log(r#""username":"system:serviceaccount:leasehold"#);
    let before = calls().len();
    site.app.resume().await;
    for _ in 0..2 {
        let last = site.alice.get("/clusters/main").await.ok()["checked_at"].take();
        site.alice.until("/clusters/main", |now| now["checked_at"] != last).await;
    }
    let calls: Vec<Value> =
        calls()[before..].lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        calls.iter().any(|call| call["objectRef"]["resource"] == "validatingwebhookconfigurations")
    );
    let writes: Vec<_> = calls
        .iter()
        .filter(|call| ["get", "list", "watch"].iter().all(|read| call["verb"] != *read))
        .collect();
    assert!(writes.is_empty(), "{writes:?}");
}

#[tokio::test]
async fn guardrails_move_from_the_webhook_to_native_policies_with_no_gap() {
    let settings = [("LEASEHOLD_WEBHOOK_LISTEN", &*webhook_address())];
    let (app, cluster) =
        tokio::join!(TestApp::start_with(free_port().unwrap(), &settings), Cluster::start(OLD));
    let mut site = app.with_tenants(&cluster).await;
    let name = site.namespace("moved").await;
    let (alice, root, door) = (
        cluster.user("alice", &[]),
        cluster.admin(),
        service(&name, "door", json!({"type": "NodePort"})),
    );
    alice.comes_to(&door, Some("admission webhook")).await;
    assert_only_reads_across_a_restart(&mut site, &cluster).await;

    let (moved, tries) = (Cell::new(false), Cell::new(0));
    let knock = async {
        while !moved.get() {
            let tried =
                alice.run_with(&["create", "--validate=false", "-f", "-"], &door.to_string()).await;
            assert_ne!(tried.status, Some(0), "there was a gap");
            tries.set(tries.get() + usize::from(tried.stderr.contains("no-node-ports")));
        }
    };
    let upgrade = async {
        let cluster = cluster.upgrade(NEW).await;
        site.alice
            .sees(
                "/clusters/main",
                json!({"unreachable": null, "capabilities": {"native_policies": true}}),
            )
            .await;
        root.sees("validatingwebhookconfigurations", Value::Null).await;
        let so_far = tries.get();
        eventually("it is tried again", async || {
            (tries.get() > so_far + 3).then_some(()).ok_or(String::new())
        })
        .await;
        moved.set(true);
        cluster
    };
    let ((), cluster) = tokio::join!(knock, upgrade);

    let standings = site.alice.get("/clusters/main/guardrails").await.ok();
    assert_includes(&standings, json!({"route": "native", "problem": null}));
    site.namespace("after").await;
    assert_only_reads_across_a_restart(&mut site, &cluster).await;
    site.app.kill();
    alice.apply(&door.to_string()).await.refused("ValidatingAdmissionPolicy");
}
