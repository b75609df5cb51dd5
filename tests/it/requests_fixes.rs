//! A denial's fix lowers nothing and goes when it is not needed, and any cut below use warns.

use serde_json::{Value, json};

use crate::support::{
    Site, assert_has, assert_includes, at,
    workloads::{deployment, pod, requesting},
};

async fn fix_for(site: &Site, workload: &str) -> Value {
    let wanted = json!({"workload": workload, "remedy": {"kind": "quota"}});
    let denial = site.alice.finds("/denials", wanted).await;
    site.alice.post(&format!("/denials/{}/request", denial["id"]), json!({})).await.ok()
}

#[tokio::test]
async fn a_fix_sets_only_the_amounts_that_are_still_too_low() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("fixes").await;
    let alice = cluster.user("alice", &[]);
    alice.create(deployment(&name, "small", 1, requesting("cpu", "1100m"))).await;
    alice.create(deployment(&name, "large", 1, requesting("cpu", "3"))).await;
    let mut both = deployment(&name, "both", 1, requesting("cpu", "1200m"));
    let resources = &mut both["spec"]["template"]["spec"]["containers"][0]["resources"];
    resources["requests"]["memory"] = "3Gi".into();
    resources["limits"]["memory"] = "3Gi".into();
    alice.create(both).await;
    let smaller = fix_for(&site, "Deployment/small").await;
    let larger = fix_for(&site, "Deployment/large").await;
    let with_memory = fix_for(&site, "Deployment/both").await;
    let by_hand = site.alice.ask("quota", &name, json!({"quota": {"requests.cpu": 2}})).await.ok();

    site.app.grant(&larger).await;
    site.app.admin.approve(&smaller).await.refused(409, "it is withdrawn");
    assert_has(&site.alice.reread(&smaller).await["timeline"], "no longer needed");

    let with_memory = site.alice.reread(&with_memory).await;
    let details = with_memory["details"].to_string();
    assert!(details.contains("requests.memory") && !details.contains("cpu"), "{details}");
    site.app.grant(&with_memory).await;
    let quota = site.alice.get(&at(&name)).await.ok()["quota"].take();
    assert_includes(&quota, json!({"requests.cpu": "6", "requests.memory": "6Gi"}));

    let warns = |page: &Value| {
        let cut = &page["items"][0];
        cut["id"] == by_hand["id"]
            && cut["warnings"].to_string().contains("2 requests.cpu is below")
    };
    site.app.admin.until("/requests?waiting=me", warns).await;
}

#[tokio::test]
async fn a_fix_is_withdrawn_when_its_workload_is_gone() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("needless").await;
    let alice = cluster.user("alice", &[]);
    alice.create(deployment(&name, "web", 1, requesting("cpu", "2"))).await;
    let fix = fix_for(&site, "Deployment/web").await;

    alice.run(&format!("-n {name} delete deployment web")).await.ok();
    site.alice.finds("/requests", json!({"id": fix["id"], "state": "withdrawn"})).await;
    assert_has(&site.alice.reread(&fix).await["timeline"], "its denial is resolved");
}

#[tokio::test]
async fn every_kind_that_cuts_below_use_warns() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("cuts").await;
    site.change("quota", &name, json!({"quota": {"requests.cpu": 4}})).await;
    let resources = json!({"requests": {"cpu": "3"}, "limits": {"cpu": "3"}});
    let quota = json!({"status": {"hard": {"requests.cpu": "4"}}});
    cluster.admin().sees(&format!("-n {name} quota leasehold"), quota).await;
    cluster.admin().create(pod(&name, "db", json!({"resources": resources}))).await;
    let reports_it = |view: &Value| view["usage"].to_string().contains(r#""used":"3""#);
    site.alice.until(&at(&name), reports_it).await;

    for (kind, fields, warning) in [
        ("quota", json!({"quota": {"requests.cpu": 2}}), "2 requests.cpu is below the 3 in use"),
        ("quota", json!({"quota": {"limits.cpu": 2}}), "2 limits.cpu is below the 3 in use"),
        ("rollback", json!({"revision": 1}), "1 requests.cpu is below the 3 in use"),
        ("rollout", json!({"quota": {"requests.cpu": 1}}), "1 requests.cpu is below the 3 in use"),
        ("budget", json!({"budget": {"requests.cpu": 2}}), "below the 4 that the tenant holds"),
    ] {
        assert_has(&site.alice.ask(kind, &name, fields).await.ok()["warnings"], warning);
    }
    let fits = site.alice.ask("quota", &name, json!({"quota": {"requests.cpu": 3}})).await.ok();
    assert_eq!(fits["warnings"], json!([]));
}
