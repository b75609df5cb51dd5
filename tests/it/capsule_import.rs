//! A Tenant of Capsule's becomes a tenant whose namespaces a real cluster holds to the same rules.

use serde_json::json;

use crate::support::{Site, assert_has, eventually, program::leasehold, unique};

const SAMPLE: &str = include_str!("../../server/domain/tenancy/capsule/sample.yaml");

#[tokio::test]
async fn its_files_are_applied_and_its_namespace_is_adopted_and_guarded() {
    let (site, cluster) = Site::start().await;
    let imported = leasehold(&["import", "capsule", "-"], SAMPLE).await;
    assert_eq!(imported.status, Some(1), "{imported:?}");
    assert_has(&imported.stderr, "Namespaces to adopt: solar-dev, solar-prod");
    assert_has(&imported.stderr, "spec.storageClasses.allowedRegex: The shipped guardrails");
    let applied = site.app.admin.post("/apply", json!({"manifest": imported.stdout})).await.ok();
    let outcomes = applied["items"].as_array().unwrap().iter().map(|row| &row["outcome"]);
    assert_eq!(outcomes.collect::<Vec<_>>(), ["created", "created"], "{applied}");

    let (root, name) = (cluster.admin(), unique("solar"));
    root.run(&format!("create namespace {name}")).await.ok();
    let second = site.app.user("second", json!({"admin": true})).await;
    let adoption = json!({"tenant": "solar", "profile": "capsule-solar"});
    site.app.grant(&second.ask("adopt", &name, adoption).await.ok()).await;
    let controls = ["quota", "network", "pod_security", "guardrails", "labels", "access"];
    let rollout = json!({"tenant": "solar", "controls": controls});
    site.app.grant(&second.ask("rollout", &name, rollout).await.ok()).await;

    cluster.user("dana", &["solar-devs"]).gains(&format!("create rolebindings -n {name}")).await;
    let quota = json!({"spec": {"hard": {"requests.cpu": "2", "pods": "10"}}});
    root.sees(&format!("quota leasehold -n {name}"), quota).await;
    let alice = cluster.user("alice", &[]);
    eventually("a foreign image is refused", async || {
        let line = format!("create deployment web --image=nginx --dry-run=server -n {name}");
        let ran = alice.run(&line).await;
        if ran.stderr.contains("denied request") { Ok(()) } else { Err(ran.stderr) }
    })
    .await;
    let service = format!("create service loadbalancer web --tcp=80 --dry-run=server -n {name}");
    alice.run(&service).await.refused("not allowed");
}

#[tokio::test]
async fn what_is_no_tenant_of_this_version_is_named() {
    let import = async |text: &str| leasehold(&["import", "capsule", "-"], text).await;
    import(&SAMPLE.replace("v1beta2", "v1beta1")).await.refused("is not v1beta2");
    import(&format!("{SAMPLE}---\n{SAMPLE}")).await.refused("is in the file twice");
    let other = import(
        "{apiVersion: capsule.clastix.io/v1beta2, kind: TenantResource, metadata: {name: a}}",
    );
    other.await.refused("Only Capsule's Tenants are carried over");
}
