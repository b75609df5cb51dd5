//! What a real kubelet and scheduler say of a tenant's pods, and that running pods go on running.

use serde_json::{Value, json};

use super::{running, sleepers};
use crate::support::{Site, at, cluster::Kubectl, unique, workloads};

#[tokio::test]
#[ignore = "needs a node"]
async fn pods_that_do_not_run_are_explained_and_those_that_do_are_left_running() {
    let Some(node) = super::node().await else { return };
    super::tell_story(&node, "tenants").await;
}

#[tokio::test]
#[ignore = "the test above runs it on its node's network"]
async fn story_process() {
    let root = super::admin().await;
    let site = super::site(&root, &[]).await;
    Box::pin(admitted_but_not_running(&site, &root)).await;
    Box::pin(adopted_frozen_and_restored(&site, &root)).await;
    Box::pin(super::usage::sampled_and_shrunk(&site, &root)).await;
    Box::pin(the_node_resizes_no_pod(&site, &root)).await;
}

/// A kubelet that tries it here crashes, as it then also may in any rolling update.
async fn the_node_resizes_no_pod(site: &Site, root: &Kubectl) {
    let name = site.namespace("fixed").await;
    root.create(sleepers(&name, "web", json!({}))).await;
    let pod = running(root, &name, "web").await;
    let pod = pod["metadata"]["name"].as_str().unwrap();
    let smaller = json!({"name": "app", "resources": {"limits": {"memory": "200Mi"}}});
    let patch = json!({"spec": {"containers": [smaller]}});
    let resize = format!("-n {name} patch pod {pod} --subresource resize --patch {patch}");
    root.run(&resize).await.refused("without support for resize");
}

async fn admitted_but_not_running(site: &Site, root: &Kubectl) {
    let name = site.namespace("stuck").await;
    let absent = json!({"name": "app", "image": "local/absent:1", "imagePullPolicy": "Never"});
    root.create(workloads::claim(&name, "data", "1Gi")).await;
    let cases = [
        ("image_pull", "no-image", json!({"containers": [absent]})),
        ("unschedulable", "no-node", json!({"nodeSelector": {"pool": "gpu"}})),
        (
            "unbound_claim",
            "no-volume",
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}),
        ),
    ];
    let list = format!("/denials?namespace={name}&outcome=not_running");
    let mut denials = Vec::new();
    for (kind, workload, pod) in cases {
        root.create(sleepers(&name, workload, pod)).await;
        let wanted =
            json!({"kind": kind, "workload": format!("Deployment/{workload}"), "state": "open"});
        denials.push(site.alice.finds(&list, wanted).await);
    }
    root.run("label node node pool=gpu").await.ok();
    // A kubelet that hears of the label after the scheduler rejects the pod, and another is made.
    root.run(&format!("-n {name} rollout status deployment/no-node --timeout 90s")).await.ok();
    site.alice.sees(&format!("/denials/{}", denials[1]["id"]), json!({"state": "resolved"})).await;
}

async fn adopted_frozen_and_restored(site: &Site, root: &Kubectl) {
    let name = unique("legacy");
    root.run(&format!("create namespace {name}")).await.ok();
    root.run(&format!("-n {name} create rolebinding old --clusterrole edit --user olga"))
        .await
        .ok();
    root.create(sleepers(&name, "web", json!({}))).await;
    let container = async || -> Value {
        running(root, &name, "web").await["status"]["containerStatuses"][0].take()
    };
    let before = container().await["containerID"].take();

    let dana = site.app.user("dana", json!({"admin": true})).await;
    site.app.grant(&dana.ask("adopt", &name, json!({"profile": "small"})).await.ok()).await;
    let controls = ["quota", "network", "pod_security", "guardrails", "labels", "access"];
    site.change("rollout", &name, json!({"controls": controls})).await;
    root.sees(&format!("-n {name} quota leasehold"), json!({"status": {"used": {"pods": "1"}}}))
        .await;
    let exec = format!("create pods/exec -n {name} --as olga");
    root.gains(&exec).await;

    site.change("release", &name, json!({})).await;
    root.loses(&exec).await;
    site.alice.sees(&at(&name), json!({"state": "frozen"})).await;
    assert_eq!(
        root.run(&format!("-n {name} exec deployment/web -- echo alive")).await.ok(),
        "alive\n"
    );
    site.alice.post(&format!("{}/restore", at(&name)), json!({})).await.ok();
    root.gains(&exec).await;
    let after = container().await;
    assert_eq!((&after["containerID"], &after["restartCount"]), (&before, &json!(0)));
}
