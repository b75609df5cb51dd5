//! A cluster that is slow, a replica that wakes up late, and a server that is told to stop.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{
    Api, Cluster, NEW, OLD, Site, TestApp, assert_has, assert_includes, eventually, relay::Relay,
};

#[tokio::test]
async fn a_cluster_that_does_not_answer_holds_up_no_other() {
    let ((site, _), old) = tokio::join!(Site::start(), Cluster::shared(OLD));
    let (relay, admin) = (Relay::to(old).await, &site.app.admin);
    admin.post("/clusters", json!({"name": "slow", "kubeconfig": relay.account})).await.ok();
    site.set_budget(json!({})).await;
    site.namespace_with(json!({"cluster": "slow"})).await;
    site.namespace("warm").await;
    // More than the reconciler takes at once, and than there are connections to Postgres.
    let mut stuck = Vec::new();
    for _ in 0..18 {
        stuck.push(site.alice.ask_namespace(json!({"cluster": "slow"})).await.ok());
    }

    relay.hold_all();
    for request in &stuck {
        admin.approve(request).await.ok();
    }
    site.namespace("prompt").await;
    assert_includes(&admin.reread(&stuck[0]).await, json!({"state": "approved", "error": null}));
    admin.finds("/fleet", json!({"cluster": {"name": "slow"}, "out_of_sync": 18})).await;

    relay.release();
    for request in &stuck {
        admin.wait_for(request, "applied").await;
    }
}

#[tokio::test]
async fn a_leader_that_wakes_up_late_leaves_a_newer_revision_alone() {
    // A leader that is stopped during a heartbeat gives up as it wakes, and writes nothing. That is
    // right too, but says nothing of the fence.
    for _ in 0..5 {
        if a_late_write_is_refused().await {
            return;
        }
    }
    panic!("the old leader never wrote");
}

/// Returns whether the old leader tried to write. Either way, the newer revision must stay.
async fn a_late_write_is_refused() -> bool {
    let ((app, to_database), cluster) =
        tokio::join!(TestApp::behind_a_relay(), Cluster::shared(NEW));
    let to_cluster = Relay::to(cluster).await;
    let site = app.with_tenants_through(&to_cluster.account).await;
    let name = site.namespace("fenced").await;
    let second = site.app.replica().await;
    let alice = Api::new(&second.url, &site.alice.token);
    let ask_for =
        async |pods| alice.ask("quota", &name, json!({"quota": {"pods": pods}})).await.ok();
    let audit_log = cluster.audit_log_from_now();
    let calls = |verb: &str| -> Vec<Value> {
        let log = audit_log.lines_with(&format!("/namespaces/{name}"));
        let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["verb"] == verb).collect()
    };

    // The leader reads the namespace for revision 2, and hangs before it has the answer.
    let reads = calls("get").len();
    to_cluster.hold_those_that_are_open();
    second.admin.approve(&ask_for(7).await).await.ok();
    eventually("the leader has asked", async || {
        (calls("get").len() > reads).then_some(()).ok_or(String::new())
    })
    .await;
    site.app.signal(Signal::SIGSTOP);
    // Otherwise it would learn that it has lost the lead as soon as it wakes, and write nothing.
    to_database.hold_all();

    second.grant(&ask_for(9).await).await;
    let root = cluster.admin();
    let quota = format!("-n {name} quota leasehold");
    let nine = json!({"hard": {"pods": "9"}});
    let newer = root.sees(&quota, json!({"spec": nine, "status": nine})).await;
    let namespace = root.get(&format!("namespace {name}")).await;

    let conflicts = || {
        let writes = calls("patch");
        writes.iter().filter(|write| write["responseStatus"]["code"] == 409).count()
    };
    let earlier_conflicts = conflicts();
    to_cluster.release();
    site.app.signal(Signal::SIGCONT);
    site.app.logs("stopped reconciling").await;
    to_database.release();

    second.grant(&alice.ask_namespace(json!({})).await.ok()).await;
    assert_eq!(root.get(&quota).await, newer);
    assert_eq!(root.get(&format!("namespace {name}")).await, namespace);
    conflicts() > earlier_conflicts
}

#[tokio::test]
async fn a_call_that_is_under_way_at_sigterm_is_answered() {
    let app = TestApp::start().await;
    let (address, body) =
        (app.url.trim_start_matches("http://"), r#"{"name": "late", "owners": ["admin"]}"#);
    let mut call = TcpStream::connect(address).await.unwrap();
    let head = format!(
        "POST /api/v1/tenants HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {}\r\nexpect: 100-continue\r\n\
        connection: close\r\ncontent-length: {}\r\n\r\n",
        app.admin.token,
        body.len()
    );
    call.write_all(head.as_bytes()).await.unwrap();
    call.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    app.signal(Signal::SIGTERM);
    eventually("no new call is taken", async || {
        TcpStream::connect(address).await.err().ok_or(String::new())
    })
    .await;
    let mut reply = String::new();
    call.write_all(body.as_bytes()).await.unwrap();
    call.read_to_string(&mut reply).await.unwrap();
    assert_has(reply, "201 Created");
}
