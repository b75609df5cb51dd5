//! Namespaces that were there first are observed, and then controlled only by choice.

use serde_json::{Value, json};

use crate::support::{
    Api, Site, assert_has, assert_includes, at, unique,
    workloads::{deployment, pod, privileged, requesting},
};

/// A second admin asks, so that `admin` can approve.
async fn adopter(site: &Site) -> Api {
    site.app.user("dana", json!({"admin": true})).await
}

#[tokio::test]
async fn a_live_namespace_is_adopted_with_no_pod_disturbed_and_each_control_is_a_choice() {
    let (site, cluster) = Site::start().await;
    let (name, root, dana) = (unique("legacy"), cluster.admin(), adopter(&site).await);
    root.run(&format!("create namespace {name}")).await.ok();
    root.run(&format!("-n {name} create rolebinding old --clusterrole=edit --user=olga"))
        .await
        .ok();
    root.run(&format!("-n {name} create quota old --hard=requests.storage=1Ti")).await.ok();
    root.create(pod(&name, "agent", privileged())).await;
    root.create(deployment(&name, "web", 1, requesting("cpu", "10"))).await;
    root.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 1}})).await;
    let versions = async |kinds: &str| {
        let line = format!(
            "-n {name} get {kinds} -o jsonpath={{.items[*].metadata['uid','resourceVersion']}}"
        );
        root.run(&line).await.ok()
    };
    let everything = "pods,rolebindings,limitranges,networkpolicies";
    let (untouched, pods) = (versions(everything).await, versions("pods").await);

    site.alice.ask("adopt", &name, json!({"profile": "small"})).await.refused(403, "Only an admin");
    let request = dana.ask("adopt", &name, json!({"profile": "small"})).await.ok();
    assert_has(&request["survey"]["refused"], "agent: privileged");
    assert_has(
        &request["survey"]["refused"],
        "All together use 10 requests.cpu, above the quota of 1",
    );
    site.app.grant(&request).await;
    assert_eq!(versions(everything).await, untouched);
    assert_includes(
        &root.get(&format!("-n {name} quota")).await["items"],
        json!([{"metadata": {"name": "old"}}]),
    );
    let charged = json!({"requests.cpu": "10", "requests.storage": "1Ti"});
    site.alice.sees("/tenants/search", json!({"over_budget": true, "charged": charged})).await;
    site.alice
        .finds(
            &format!("/access?namespace={name}"),
            json!({"subject": "olga", "origin": "foreign"}),
        )
        .await;
    site.alice.ask("quota", &name, json!({"quota": {"pods": 5}})).await.refused_at(
        422,
        "quota",
        "only observed",
    );

    let (alice, write) = (cluster.user("alice", &[]), format!("create pods -n {name}"));
    assert!(!alice.can(&write).await);
    site.change("rollout", &name, json!({"controls": ["access"]})).await;
    assert!(alice.can(&write).await);
    alice.create(pod(&name, "second", privileged())).await;
    alice.run(&format!("-n {name} delete pod second")).await.ok();

    site.change("rollout", &name, json!({"controls": ["pod_security", "quota", "network"]})).await;
    alice
        .apply(&pod(&name, "third", privileged()).to_string())
        .await
        .refused("violates PodSecurity");
    assert_eq!(versions("pods").await, pods);
    assert!(cluster.user("olga", &[]).can(&write).await);
    site.alice
        .sees(
            &at(&name),
            json!({"quota": {"requests.cpu": "1"}, "charged": {"requests.cpu": "10"}}),
        )
        .await;
}

#[tokio::test]
async fn many_are_mapped_to_tenants_by_a_label_or_a_csv_file() {
    let (site, cluster) = Site::start().await;
    let (dana, key) = (adopter(&site).await, unique("team"));
    let [a, b, c, d] = ["a", "b", "c", "d"].map(unique);
    for (name, labels) in [
        (&a, json!({&key: "search"})),
        (&b, json!({&key: "payments"})),
        (&c, json!({&key: "unknown"})),
        (&d, json!({})),
    ] {
        let metadata = json!({"name": name, "labels": labels});
        cluster
            .admin()
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
            .await;
    }
    let adopt = async |mut body: Value| {
        (body["profile"], body["reason"]) = ("small".into(), "Moving in".into());
        dana.post("/clusters/main/adoptions", body).await
    };

    let tried = adopt(json!({"label": key, "dry_run": true})).await.ok();
    assert_includes(
        &tried["items"],
        json!([{"tenant": "search", "error": null}, {"tenant": "payments"}, {"namespace": c}]),
    );
    assert_has(&tried["items"][2]["error"], "no such tenant");
    assert!(dana.items("/requests").await.is_empty());
    adopt(json!({"label": key})).await.ok();

    let csv =
        format!("\u{feff}Tenant;Namespace\r\nsearch;{d}\r\nsearch;{a}\r\nsearch;kube-system\r\n");
    let opened = adopt(json!({"csv": csv})).await.ok();
    assert_has(&opened["items"][1]["error"], "already asks for this");
    assert_has(&opened["items"][2]["error"], "reserved");
    adopt(json!({"csv": "only-a-name"})).await.refused_at(422, "csv", "Line 1");

    for request in dana.items("/requests").await {
        site.app.grant(&request).await;
    }
    let adopted = [(a, "search"), (b, "payments"), (d, "search")]
        .map(|(name, tenant)| json!({"name": name, "tenant": tenant}));
    assert_includes(&dana.items("/namespaces").await.into(), adopted.into());
}

#[tokio::test]
async fn system_namespaces_and_leaseholds_own_are_refused() {
    let (site, cluster) = Site::start().await;
    let (own, managed) = (unique("own"), site.namespace("managed").await);
    cluster.admin().run(&format!("create namespace {own}")).await.ok();
    cluster.admin().run(&format!("label namespace {own} leasehold.dev/system=true")).await.ok();
    for (name, status, reason) in [
        ("kube-system", 422, "reserved for Kubernetes"),
        ("leasehold-system", 422, "reserved for Leasehold"),
        (&own, 422, "Leasehold's own namespace"),
        ("not-there", 422, "no such namespace"),
        (&managed, 409, "already manages"),
    ] {
        site.app.admin.ask("adopt", name, json!({"profile": "small"})).await.refused_at(
            status,
            "namespace",
            reason,
        );
    }
}

#[tokio::test]
async fn an_observed_namespace_that_its_people_delete_stays_deleted() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (unique("observed"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    site.app
        .grant(&adopter(&site).await.ask("adopt", &name, json!({"profile": "small"})).await.ok())
        .await;

    root.run(&format!("delete namespace {name} --wait=false")).await.ok();
    site.alice.sees(&at(&name), json!({"status": 404})).await;
    assert!(root.get(&format!("namespace {name}")).await.is_null());
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"], json!({}));
}
