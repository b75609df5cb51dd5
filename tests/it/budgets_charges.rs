//! The sum of a tenant's quotas stays within its budget.

use futures::future::join_all;
use serde_json::json;

use crate::support::{
    ABSENT, Cluster, OLD, Site, assert_has, assert_includes, at,
    workloads::{claim, pod, requesting},
};

const SEARCH: &str = "/tenants/search";

#[tokio::test]
async fn sixteen_approvals_racing_across_two_clusters_for_a_budget_of_three_grant_three() {
    let ((site, _), old) = tokio::join!(Site::start(), Cluster::shared(OLD));
    let admin = &site.app.admin;
    admin.post("/clusters", json!({"name": "old", "kubeconfig": old.account})).await.ok();
    site.set_budget(json!({"requests.cpu": "3"})).await;
    let asked = ["main", "old"]
        .into_iter()
        .cycle()
        .take(16)
        .map(|on| site.alice.ask_namespace(json!({"cluster": on})));
    let requests: Vec<_> = join_all(asked).await.into_iter().map(|reply| reply.ok()).collect();

    let replies = join_all(requests.iter().map(|request| admin.approve(request))).await;
    let (granted, refused): (Vec<_>, Vec<_>) =
        replies.into_iter().partition(|reply| reply.status == 200);
    assert_eq!(granted.len(), 3);
    for reply in refused {
        reply.refused(409, "the budget has 0 of 3 left");
    }
    for reply in granted {
        admin.wait_for(&reply.ok(), "applied").await;
    }
    assert_eq!(admin.items("/namespaces").await.len(), 3);
    assert_eq!(admin.items("/requests?state=pending").await.len(), 13);
    assert_eq!(admin.get(SEARCH).await.ok()["charged"]["requests.cpu"], "3");
}

#[tokio::test]
async fn every_budgeted_resource_is_capped_in_a_new_namespace() {
    let (site, cluster) = Site::start().await;
    let (gpu, fast) =
        ("requests.nvidia.com/gpu", "fast.storageclass.storage.k8s.io/requests.storage");
    site.set_budget(
        json!({gpu: 2, fast: "10Gi", "count/jobs.batch": 4, "limits.cpu": 8, "namespaces": 2}),
    )
    .await;
    let name = site.namespace_with(json!({"quota": {gpu: 2, "requests.cpu": 3}})).await;

    let hard = json!({gpu: "2", fast: "0", "count/jobs.batch": "0", "limits.cpu": "3"});
    let alice = cluster.user("alice", &[]);
    alice.sees(&format!("-n {name} quota leasehold"), json!({"status": {"hard": hard}})).await;
    alice.create(pod(&name, "plain", json!({}))).await;
    let mut volume = claim(&name, "data", "1Gi");
    volume["spec"]["storageClassName"] = "fast".into();
    alice.apply(&volume.to_string()).await.refused("exceeded quota");

    for (key, amount) in [(gpu, "1"), (fast, "11Gi"), ("count/jobs.batch", "5")] {
        let reply = site.alice.ask_namespace(json!({"quota": {key: amount}})).await;
        reply.refused_at(422, &format!("quota.{key}"), "request more budget");
    }
    site.namespace("second").await;
    site.alice.ask_namespace(json!({})).await.refused_at(
        422,
        "namespace",
        "The budget allows 2 namespaces",
    );
}

#[tokio::test]
async fn a_smaller_quota_frees_only_what_is_not_in_use() {
    let (site, cluster) = Site::start().await;
    let (name, alice) = (
        site.namespace_with(json!({"quota": {"requests.cpu": 8}})).await,
        cluster.user("alice", &[]),
    );
    alice.create(pod(&name, "big", requesting("cpu", "6"))).await;
    site.change("quota", &name, json!({"quota": {"requests.cpu": 1}})).await;

    site.alice.sees(SEARCH, json!({"charged": {"requests.cpu": "6"}})).await;
    let three = json!({"quota": {"requests.cpu": 3}});
    site.alice.ask_namespace(three.clone()).await.refused(422, "the budget has 2 of 8 left");
    alice.run(&format!("-n {name} delete pod big")).await.ok();
    site.alice.sees(SEARCH, json!({"charged": {"requests.cpu": "1"}})).await;
    site.namespace_with(three).await;
}

#[tokio::test]
async fn a_lowered_budget_is_shown_and_blocks_only_increases() {
    let (site, _) = Site::start().await;
    let name = site.namespace_with(json!({"quota": {"requests.cpu": 4}})).await;
    let waiting = site.alice.ask("quota", &name, json!({"quota": {"requests.cpu": 5}})).await.ok();
    let lowered = site.set_budget(json!({"requests.cpu": 2})).await;
    assert_includes(
        &lowered,
        json!({"over_budget": true, "usage": [{"used": "4", "limit": "2", "over": true}]}),
    );

    assert_eq!(
        site.set_budget(json!(null)).await["budget"],
        lowered["budget"],
        "null lifts no cap"
    );
    assert_has(&site.alice.reread(&waiting).await["error"], "0 of 2 left");
    site.app.admin.approve(&waiting).await.refused(409, "0 of 2 left");
    site.change("quota", &name, json!({"quota": {"pods": 40}})).await;
    site.change("quota", &name, json!({"quota": {"requests.cpu": 3}})).await;
    site.change("quota", &name, json!({"quota": {"requests.cpu": 2}})).await;
    site.alice.sees(SEARCH, json!({"over_budget": false})).await;
}

#[tokio::test]
async fn a_newly_budgeted_resource_reaches_old_namespaces_by_a_roll_out() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("older").await);
    site.set_budget(json!({"services.loadbalancers": 2})).await;
    assert_includes(
        &site.alice.get(&at(&name)).await.ok(),
        json!({"revision": 1, "quota": {"services.loadbalancers": ABSENT}}),
    );

    let opened = site.alice.items("/profiles/small/impact").await;
    assert_includes(
        &opened.into(),
        json!([{"details": ["The quota for services.loadbalancers is set to 0."]}]),
    );
    admin.post("/profiles/small/rollouts", json!({"reason": "Cap load balancers"})).await.ok();
    let request = admin.items("/requests?kind=rollout").await.remove(0);
    site.app.user("dana", json!({"admin": true})).await.approve(&request).await.ok();
    admin.wait_for(&request, "applied").await;
    let live = cluster.admin().get(&format!("-n {name} quota leasehold")).await;
    assert_eq!(live["spec"]["hard"]["services.loadbalancers"], "0");
}

#[tokio::test]
async fn a_newcomer_asks_for_a_tenant_and_then_for_more_budget() {
    let (site, _) = Site::start().await;
    let dana = site.app.user("dana", json!({})).await;
    let ask = async |kind, tenant, budget| {
        dana.post(
            "/requests",
            json!({"kind": kind, "tenant": tenant, "budget": budget, "reason": "A new team"}),
        )
        .await
    };
    ask("tenant", "search", json!({})).await.refused_at(409, "tenant", "is taken");
    let founding =
        ask("tenant", "maps", json!({"requests.cpu": "500m", "namespaces": 1})).await.ok();
    dana.get("/tenants/maps").await.refused(404, "no such tenant");
    site.app.grant(&founding).await;
    dana.ask_namespace(json!({"tenant": "maps"})).await.refused_at(
        422,
        "quota.requests.cpu",
        "request more budget",
    );

    dana.patch("/tenants/maps", json!({"budget": {}}))
        .await
        .refused(403, "You can request more budget");
    let more = ask("budget", "maps", json!({"requests.cpu": 2})).await.ok();
    assert_eq!(more["details"], json!(["The budget for requests.cpu goes from 500m to 2."]));
    site.app.grant(&more).await;
    let tenant = json!({"owners": ["dana"], "budget": {"requests.cpu": "2", "namespaces": "1"}});
    assert_includes(&dana.get("/tenants/maps").await.ok(), tenant);
    dana.ask_namespace(json!({"tenant": "maps"})).await.ok();
}
