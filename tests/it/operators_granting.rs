//! An operator from the catalogue serves the namespaces that are granted to it, and no others.

use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, assert_has, assert_includes, at, manifests, operator::TestOperator, unique,
};

async fn story(version: &str) {
    let ((site, cluster), operator) = (Site::on(version).await, TestOperator::new());
    let (admin, name, own) = (cluster.admin(), &operator.name, site.namespace("search").await);
    let next_door = unique("payments");
    site.app
        .grant(
            &site
                .bob
                .ask("namespace", &next_door, json!({"tenant": "payments", "profile": "small"}))
                .await
                .ok(),
        )
        .await;
    let uploaded = site.upload(name, &operator.manifest()).await;
    assert_has(&uploaded["findings"], "read_secrets");
    let secrets = uploaded["rights"][0]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["resource"] == "secrets")
        .unwrap();
    assert_eq!(secrets["verbs"]["list"], json!({"before": "everywhere", "after": "granted"}));
    site.alice.ask("operator", &own, json!({"operator": name})).await.refused_at(
        422,
        "operator",
        "is not installed on main",
    );
    site.alice
        .post(
            "/requests",
            json!({"kind": "install", "cluster": "main", "operator": name, "reason": "r"}),
        )
        .await
        .refused(403, "Only an admin");

    site.app.grant(&site.ask_about("install", name, json!({})).await.ok()).await;
    assert_eq!(operator.watches(&admin).await, operator.home);
    site.alice.ask("namespace", &operator.home, json!({"profile": "small"})).await.refused_at(
        422,
        "namespace",
        "the operator",
    );
    let granted = site.change("operator", &own, json!({"operator": name})).await;
    assert_has(&granted["details"], &format!("alice can edit the custom resources of {name}."));
    assert_eq!(granted["warnings"], json!([]));
    assert_eq!(operator.watches(&admin).await, format!("{own},{}", operator.home));
    let let_in = admin.get(&format!("networkpolicy leasehold-operator-{name} -n {own}")).await;
    let selector =
        &let_in["spec"]["ingress"][0]["from"][0]["namespaceSelector"]["matchExpressions"][0];
    let selected = format!(
        "get namespaces -o name -l {}={}",
        selector["key"].as_str().unwrap(),
        selector["values"][0].as_str().unwrap()
    );
    assert_eq!(admin.run(&selected).await.ok().trim(), format!("namespace/{}", operator.home));

    let (alice, bob, reads) =
        (cluster.user("alice", &[]), cluster.user("bob", &[]), |namespace: &str| {
            format!("list secrets -n {namespace} --as {}", operator.account())
        });
    alice.apply(&operator.resource(&own).to_string()).await.ok();
    alice.apply(&operator.resource(&next_door).to_string()).await.refused("Forbidden");
    bob.apply(&operator.resource(&next_door).to_string()).await.refused("Forbidden");
    assert!(admin.can(&reads(&own)).await && !admin.can(&reads(&next_door)).await);
    let installation = site.app.admin.get(&format!("/clusters/main/operators/{name}")).await.ok();
    let answers = installation["answers"].as_array().unwrap();
    assert!(answers.iter().all(|answer| answer["allowed"] == answer["expected"]), "{installation}");
    let on_secrets = answers
        .iter()
        .filter(|answer| answer["resource"] == "secrets")
        .map(|it| json!([it["namespace"], it["allowed"]]));
    assert_eq!(
        on_secrets.collect::<Value>(),
        json!([[own, true], ["default", false], [null, false]])
    );
    site.alice
        .finds(
            &format!("/access?namespace={own}"),
            json!({"subject": name, "origin": "operator", "approvers": ["admin"]}),
        )
        .await;

    site.ask_about("uninstall", name, json!({})).await.refused_at(
        422,
        "operator",
        &format!("still granted in {own}"),
    );
    site.alice.delete(&format!("{}/operators/{name}", at(&own))).await.ok();
    admin.loses(&reads(&own)).await;
    assert_eq!(
        operator.watches(&admin).await,
        operator.home,
        "it stops watching before it is unbound"
    );
    alice.loses(&format!("create caches.{} -n {own}", operator.group)).await;
    let removal = site.app.grant(&site.ask_about("uninstall", name, json!({})).await.ok()).await;
    assert_has(&removal["details"], "These stay, with their data: CustomResourceDefinition");
    admin.sees(&format!("deployment {name} -n {}", operator.home), Value::Null).await;
    assert_eq!(admin.get(&format!("clusterrolebinding {name}")).await, Value::Null);
    assert_includes(
        &admin.get(&format!("caches.{} one -n {own}", operator.group)).await,
        json!({"kind": "Cache"}),
    );
    site.app.admin.delete(&format!("/operators/{name}")).await.ok();
}

#[tokio::test]
async fn an_operator_is_installed_granted_revoked_and_removed() {
    story(NEW).await;
}

#[tokio::test]
async fn the_same_holds_on_an_old_cluster() {
    story(OLD).await;
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn with_milvus_granted_its_tenant_creates_one_and_another_cannot() {
    for version in [NEW, OLD] {
        let (app, cluster) =
            tokio::join!(crate::support::TestApp::start(), crate::support::Cluster::start(version));
        let site = app.with_tenants(&cluster).await;
        site.install("milvus", &manifests::sample("milvus.yaml.gz")).await;
        let fit = site.app.admin.items("/operators/milvus/crds").await.remove(0);
        assert_eq!(fit["repaired"].to_string().contains("preserve_breaks_kubectl"), version == OLD);
        let (own, other) = (site.namespace("search").await, unique("payments"));
        site.app
            .grant(
                &site
                    .bob
                    .ask("namespace", &other, json!({"tenant": "payments", "profile": "small"}))
                    .await
                    .ok(),
            )
            .await;
        site.change("operator", &own, json!({"operator": "milvus"})).await;
        let milvus = |namespace: &str| {
            json!({"apiVersion": "milvus.io/v1beta1", "kind": "Milvus", "metadata": {"name": "db", "namespace": namespace}}).to_string()
        };
        cluster.user("alice", &[]).apply(&milvus(&own)).await.ok();
        for namespace in [&own, &other] {
            cluster.user("bob", &[]).apply(&milvus(namespace)).await.refused("Forbidden");
        }
        assert_has(
            cluster.admin().get("deployment milvus-operator -n milvus-operator").await,
            &format!("--watch-namespace={own},milvus-operator"),
        );
        cluster.admin().run("explain pods").await.ok();
    }
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn every_public_operator_is_installed_from_the_catalogue_and_confirmed() {
    let (app, cluster) =
        tokio::join!(crate::support::TestApp::start(), crate::support::Cluster::start(NEW));
    let site = app.with_tenants(&cluster).await;
    let own = site.namespace("search").await;
    for file in manifests::sample_names() {
        let name = file.split('.').next().unwrap();
        site.upload(name, &manifests::sample(&file)).await;
        // Their webhooks and API services have no pods here, and would stop the cluster for the
        // next one.
        site.app
            .grant(&site.ask_about("install", name, json!({"rbac_only": true})).await.ok())
            .await;
        site.change("operator", &own, json!({"operator": name})).await;
        let installation =
            site.app.admin.get(&format!("/clusters/main/operators/{name}")).await.ok();
        let answers = installation["answers"].as_array().unwrap();
        assert!(
            answers.iter().any(|answer| answer["namespace"] == own && answer["allowed"] == true),
            "{name}"
        );
        let surprises: Vec<_> =
            answers.iter().filter(|answer| answer["allowed"] != answer["expected"]).collect();
        assert!(surprises.is_empty(), "{name}: {surprises:?}");
        site.alice.delete(&format!("{}/operators/{name}", at(&own))).await.ok();
        site.app.grant(&site.ask_about("uninstall", name, json!({})).await.ok()).await;
    }
}

#[tokio::test]
async fn a_grant_to_an_adopted_namespace_says_what_is_still_only_observed() {
    let ((site, cluster), operator, name) =
        (Site::start().await, TestOperator::new(), unique("legacy"));
    site.upload(&operator.name, &operator.manifest()).await;
    site.app.grant(&site.ask_about("install", &operator.name, json!({})).await.ok()).await;
    cluster.admin().run(&format!("create namespace {name}")).await.ok();
    let erin = site.app.user("erin", json!({"admin": true})).await;
    site.app.grant(&erin.ask("adopt", &name, json!({"profile": "small"})).await.ok()).await;

    let granted = site.change("operator", &name, json!({"operator": operator.name})).await;
    assert_has(
        &granted["warnings"][0],
        &format!("turns on access in {name}, the tenant's people cannot create"),
    );
    assert_has(
        &granted["warnings"][1],
        &format!("turns on network in {name}, its own NetworkPolicies"),
    );
    let (alice, resource) = (cluster.user("alice", &[]), operator.resource(&name).to_string());
    alice.apply(&resource).await.refused("Forbidden");
    site.change("rollout", &name, json!({"controls": ["access"]})).await;
    alice.apply(&resource).await.ok();
}
