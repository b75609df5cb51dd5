//! What people mistype is named at its field, and what they mean is understood.

use reqwest::Method;
use serde_json::json;

use crate::support::{Site, api::Reply, assert_includes, at, unique, workloads::pod};

#[tokio::test]
async fn a_name_that_is_invalid_reserved_or_taken_is_refused_at_its_field() {
    let (site, cluster) = Site::start().await;
    let (managed, unmanaged) = (site.namespace("taken").await, unique("found"));
    cluster.admin().run(&format!("create namespace {unmanaged}")).await.ok();
    site.app.admin.patch("/clusters/main", json!({"platform_namespaces": ["ingress"]})).await.ok();

    for (name, status, reason) in [
        ("Search_Dev", 422, "Did you mean search-dev?"),
        ("", 422, "required"),
        (&"a".repeat(64), 422, "at most 63"),
        ("kube-mine", 422, "reserved for Kubernetes"),
        ("default", 422, "reserved for Kubernetes"),
        ("leasehold-system", 422, "reserved for Leasehold"),
        ("ingress", 422, "platform namespace"),
        (&managed, 409, "is taken"),
        (&unmanaged, 409, "already exists"),
    ] {
        site.alice.ask_namespace(json!({"namespace": name})).await.refused_at(
            status,
            "namespace",
            reason,
        );
    }
}

#[tokio::test]
async fn every_other_bad_field_is_named_with_how_to_mend_it() {
    let (site, _) = Site::start().await;
    for (fields, field, reason) in [
        (json!({"quota": {"requests.cpu": "lots"}}), "quota.requests.cpu", "cannot be read"),
        (json!({"quota": {"requests.cpu": "-1"}}), "quota.requests.cpu", "negative"),
        (
            json!({"quota": {"requests.cpu": "9"}}),
            "quota.requests.cpu",
            "the budget has 8 of 8 left",
        ),
        (json!({"quota": {"cpu": "9"}}), "quota.requests.cpu", "the budget has 8 of 8 left"),
        (
            json!({"quota": {"requests.memory": "512m"}}),
            "quota.requests.memory",
            "Did you mean 512Mi?",
        ),
        (
            json!({"quota": {"requests.memory": "4GB"}}),
            "quota.requests.memory",
            "Did you mean 4Gi?",
        ),
        (json!({"quota": {"request.cpu": "1"}}), "quota.request.cpu", "Did you mean requests.cpu?"),
        (json!({"labels": {"colour": "red"}}), "labels.colour", "It allows: team"),
        (
            json!({"labels": {"leasehold.dev/tenant": "payments"}}),
            "labels.leasehold.dev/tenant",
            "reserved",
        ),
        (json!({"profile": "huge"}), "profile", "no such profile"),
        (json!({"cluster": "other"}), "cluster", "no such cluster"),
        (json!({"expires_in": "soon"}), "expires_in", "a number and a unit"),
        (json!({"expire_in": "8h"}), "expire_in", "no such field"),
        (json!({"reason": " "}), "reason", "required"),
        (json!({"reason": "a\0b"}), "reason", "NUL"),
        (json!({"kind": "spaceship"}), "kind", "namespace"),
    ] {
        site.alice.ask_namespace(fields).await.refused_at(422, field, reason);
    }
    site.alice.ask_namespace(json!({"tenant": "payments"})).await.refused(404, "no such tenant");
    Reply::to(site.alice.request(Method::POST, "/requests").body("{"))
        .await
        .refused(400, "not JSON");
    site.alice.delete("/requests").await.refused(405, "GET, POST");
    site.alice.get("/requests/one").await.refused(404, "no such address");
    assert!(site.app.admin.items("/requests").await.is_empty());
}

#[tokio::test]
async fn quantities_are_read_as_meant_and_a_reason_stays_text() {
    let (site, cluster) = Site::start().await;
    let reason = "<script>alert(1)</script> {{7*7}} '; drop table requests; --\n検索 بحث 🙂\n---\nkind: Secret";
    let quota =
        json!({"requests.memory": "1.5Gi", "requests.cpu": "500m", "pods": " 2 ", "services": 3});
    let request = site.alice.ask_namespace(json!({"quota": quota, "reason": reason})).await.ok();
    assert_eq!(site.app.grant(&request).await["reason"], reason);

    let name = request["namespace"].as_str().unwrap();
    let hard =
        json!({"requests.memory": "1536Mi", "requests.cpu": "500m", "pods": "2", "services": "3"});
    assert_includes(
        &cluster.admin().get(&format!("-n {name} quota leasehold")).await["spec"]["hard"],
        hard,
    );
    assert!(!site.alice.get(&format!("{}/bundle", at(name))).await.text.contains("Secret"));
}

#[tokio::test]
async fn a_plain_pod_is_admitted_whichever_key_of_the_profile_is_overridden() {
    let (site, cluster) = Site::start().await;
    site.set_budget(json!({})).await;
    for (key, amount) in [
        ("requests.cpu", "50m"),
        ("limits.cpu", "50m"),
        ("requests.memory", "64Mi"),
        ("limits.memory", "100Mi"),
        ("requests.memory", "8Gi"),
        ("limits.ephemeral-storage", "100Mi"),
    ] {
        let name = site.namespace_with(json!({"quota": {key: amount}})).await;
        cluster.user("alice", &[]).create(pod(&name, "plain", json!({}))).await;
    }
}
