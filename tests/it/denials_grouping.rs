//! What the cluster refuses a controller reaches the tenant, once for each cause.

use leasehold::domain::denials::event;
use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, assert_has, assert_includes,
    workloads::{deployment, privileged, requesting},
};

async fn each_kind_is_explained(version: &str) {
    let (site, cluster) = Site::on(version).await;
    // With its guardrail off, Pod Security admits a workload and refuses only its pods.
    site.profile("small", json!({"guardrails": {"pod-security-baseline": "off"}})).await;
    let (name, strict) = (site.namespace("denied").await, site.namespace("strict").await);
    let alice = cluster.user("alice", &[]);
    cluster.admin().run(&format!("-n {strict} create quota extra --hard=limits.cpu=1")).await.ok();
    alice
        .sees(&format!("-n {strict} quota extra"), json!({"status": {"used": {"limits.cpu": "0"}}}))
        .await;

    let mut cases = vec![
        (&name, "big", requesting("cpu", "2"), "quota", "It needs 2 more requests.cpu"),
        (
            &name,
            "greedy",
            requesting("memory", "1Gi"),
            "limit_range",
            "memory request is above the default limit",
        ),
        (&strict, "vague", json!({}), "quota_unspecified", "The quota extra counts limits.cpu"),
    ];
    if version == NEW {
        cases.push((
            &name,
            "root",
            privileged(),
            "pod_security",
            "baseline level does not allow: privileged",
        ));
    }
    for (namespace, workload, container, ..) in &cases {
        alice.create(deployment(namespace, workload, 3, container.clone())).await;
    }
    for (namespace, workload, _, kind, explanation) in &cases {
        let path = format!("/denials?cluster=main&namespace={namespace}&kind={kind}");
        let repeated =
            site.carol.until(&path, |page| page["items"][0]["count"].as_i64() > Some(2)).await;
        assert_includes(
            &repeated["items"],
            json!([{"workload": format!("Deployment/{workload}")}]),
        );
        let denial = &repeated["items"][0];
        assert_has(&denial["explanation"], explanation);
        site.bob.get(&format!("/denials/{}", denial["id"])).await.refused(404, "no such denial");
    }
    assert_eq!(site.app.admin.items("/denials").await.len(), cases.len());
    assert!(site.bob.items("/denials").await.is_empty());
    assert!(site.bob.items(&format!("/denials?namespace={name}")).await.is_empty());
}

#[tokio::test]
async fn each_kind_is_grouped_and_shown_only_to_its_tenant() {
    each_kind_is_explained(NEW).await;
}

#[tokio::test]
async fn the_oldest_kubernetes_words_are_read_too() {
    each_kind_is_explained(OLD).await;
}

#[tokio::test]
async fn a_restart_counts_what_was_missed_and_nothing_twice() {
    let (mut site, cluster) = Site::start().await;
    let name = site.namespace("counted").await;
    let event = |event: &str, set: &str, count: u32| -> Value {
        json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": event, "namespace": name},
            "type": "Warning", "reason": "FailedCreate", "count": count,
            "involvedObject": {"kind": "StatefulSet", "name": set, "namespace": name},
            "message": "pods \"x\" is forbidden: exceeded quota: leasehold, requested: pods=1, used: pods=20, limited: pods=20",
        })
    };
    cluster.admin().create(event("a", "db", 5)).await;
    site.alice.finds("/denials", json!({"count": 5})).await;

    site.app.kill();
    cluster.admin().create(event("b", "db", 2)).await;
    cluster.admin().create(event("c", "last", 1)).await;
    site.app.resume().await;
    site.alice.finds("/denials", json!({"workload": "StatefulSet/last"})).await;
    assert_eq!(
        site.alice.finds("/denials", json!({"workload": "StatefulSet/db"})).await["count"],
        7
    );
}

/// In the kubelet's and the scheduler's words, since the control planes have no nodes.
#[test]
fn a_pod_that_does_not_run_is_told_from_a_refusal() {
    let read = |reason: &str, message: &str| {
        let event = json!({"involvedObject": {"kind": "Pod", "name": "a"}, "reason": reason, "message": message});
        event::read(&event, chrono::Utc::now())
            .map(|told| json!([told.report.outcome, told.report.cause]))
    };
    let pull =
        read("Failed", r#"Failed to pull image "example.invalid/app:1": pull access denied"#);
    assert_eq!(
        pull,
        Some(json!(["not_running", {"kind": "image_pull", "image": "example.invalid/app:1"}]))
    );
    let claim = read(
        "FailedScheduling",
        "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
    );
    assert_eq!(claim, Some(json!(["not_running", {"kind": "unbound_claim"}])));
    assert_eq!(read("Unhealthy", "Readiness probe failed: 403 Forbidden"), None);
}
