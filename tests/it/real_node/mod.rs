//! On a node with running pods. Each test prepares one, and then runs its story on the node's network,
//! where nothing can be installed.

mod chart;
mod gateway;
mod image;
mod operator;
mod tenants;
mod usage;

use std::io::Write;

use leasehold::sandbox::{Node, free_port, scratch_dir};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{
    Site, TestApp,
    app::shared_postgres,
    cluster::Kubectl,
    program::{leasehold, run},
};

const BUSYBOX: &str = "local/busybox:1";

/// None on a machine that cannot make one.
async fn node() -> Option<Node> {
    if let Some(why) = Node::obstacle() {
        // Past the test harness, which shows nothing of a test that passes.
        let note = format!("Left out, since this machine cannot make a node: {why}.\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
        return None;
    }
    shared_postgres().await;
    Some(Node::start().await.unwrap())
}

/// Runs the `story_process` of one of these modules.
async fn tell_story(node: &Node, module: &str) {
    let mut command = Command::from(node.command(std::env::current_exe().unwrap()));
    command.args(["--ignored", "--exact", &format!("real_node::{module}::story_process")]);
    let ran = run(&mut command, "").await;
    let crashes = node.crashes().unwrap();
    assert!(crashes.is_empty(), "The node broke during the story. {crashes}");
    assert!(ran.stdout.contains("1 passed"), "{}{}", ran.stdout, ran.stderr);
}

async fn admin() -> Kubectl {
    Kubectl {
        program: Node::kubectl().await.unwrap(),
        kubeconfig: std::env::var_os("KUBECONFIG").expect("the node sets it").into(),
        home: scratch_dir("home").unwrap(),
    }
}

/// A server beside the node, with the node's cluster as `main`.
async fn site(admin: &Kubectl, settings: &[(&str, &str)]) -> Site {
    admin.apply(&leasehold(&["cluster", "manifest"], "").await.ok()).await.ok();
    let own = admin.kubeconfig.to_str().unwrap();
    let account = leasehold(&["cluster", "kubeconfig", "--kubeconfig", own], "").await.ok();
    TestApp::start_with(free_port().unwrap(), settings).await.with_tenants_through(&account).await
}

/// A Deployment whose pods sleep. `pod` goes over their spec.
fn sleepers(namespace: &str, name: &str, pod: Value) -> Value {
    let mut deployment = crate::support::workloads::deployment(namespace, name, 1, json!({}));
    let spec = &mut deployment["spec"]["template"]["spec"];
    spec["containers"][0]["image"] = BUSYBOX.into();
    spec["terminationGracePeriodSeconds"] = 0.into();
    json_patch::merge(spec, &pod);
    deployment
}

/// Waits until a Deployment's one pod runs, and returns it.
async fn running(admin: &Kubectl, namespace: &str, name: &str) -> Value {
    let wanted = json!({"items": [{"status": {"phase": "Running"}}]});
    admin.sees(&format!("-n {namespace} pods -l app={name}"), wanted).await["items"][0].take()
}
