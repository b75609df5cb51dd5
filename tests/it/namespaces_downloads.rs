//! Bundles, kubeconfigs and tokens that people take away, tried with kubectl.

use leasehold::domain::yaml;
use serde_json::{Value, json};

use crate::support::{Cluster, OLD, Site, assert_has, assert_includes, at, subject, unique};

fn document(text: &str) -> Value {
    yaml::read(text).unwrap().remove(0)
}

#[tokio::test]
async fn a_bundle_applies_with_kubectl_and_its_strings_stay_strings() {
    let ((site, cluster), elsewhere) = tokio::join!(Site::start(), Cluster::shared(OLD));
    let odd = [
        "yes",
        "1e3",
        "0644",
        "n",
        "Off",
        "null",
        "0x1F",
        "1_000",
        "0b1",
        "0o7",
        "1.10",
        "2026-01-01",
        "",
    ];
    let labels: Value = odd
        .iter()
        .enumerate()
        .map(|(index, text)| (format!("odd.example/{index}"), *text))
        .collect();
    let annotations = json!({"odd.example/text": "a: b\n---\n# c ", "odd.example/time": "1:30", "odd.example/none": "~"});
    let profile =
        json!({"allowed_labels": ["odd.example/*"], "allowed_annotations": ["odd.example/*"]});
    site.app.admin.put("/profiles/odd", profile).await.ok();
    let metadata = json!({"labels": labels, "annotations": annotations});
    let name = site
        .namespace_with(json!({"profile": "odd", "labels": labels, "annotations": annotations}))
        .await;
    assert_includes(
        &cluster.admin().get(&format!("namespace {name}")).await["metadata"],
        metadata.clone(),
    );

    let bundle = site.carol.get(&format!("{}/bundle", at(&name))).await;
    assert_eq!(bundle.headers["content-type"], "application/yaml");
    for target in [cluster, elsewhere] {
        target.admin().apply(&bundle.text).await.ok();
        assert_includes(
            &target.admin().get(&format!("namespace {name}")).await["metadata"],
            metadata.clone(),
        );
        target.user("carol", &[]).gains(&format!("create pods -n {name}")).await;
    }
}

#[tokio::test]
async fn every_revision_stays_as_it_was() {
    let (site, _) = Site::start().await;
    let name = site.namespace("history").await;
    let first = site.alice.get(&format!("{}/bundle", at(&name))).await.text;
    let request = site.change("quota", &name, json!({"quota": {"pods": 7}})).await;

    let history = site.alice.get(&format!("{}/revisions", at(&name))).await.ok();
    assert_includes(
        &history["items"],
        json!([{"number": 2, "request": request["id"]}, {"number": 1}]),
    );
    assert_eq!(site.alice.get(&format!("{}/revisions/1/bundle", at(&name))).await.text, first);
    let second = site.alice.get(&format!("{}/revisions/2", at(&name))).await.ok();
    assert_eq!(second["details"], json!(["The quota for pods goes from 20 to 7."]));
    site.alice.get(&format!("{}/revisions/3", at(&name))).await.refused(404, "no such revision");
    let rewrite = sqlx::query("update revisions set bundle = '{}'")
        .execute(&mut site.app.database().await)
        .await;
    assert_has(rewrite.unwrap_err(), "append-only");
}

#[tokio::test]
async fn a_kubeconfig_holds_no_credential_and_works_with_ones_own() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("config").await;
    let mut config = document(&site.alice.get(&format!("{}/kubeconfig", at(&name))).await.text);
    assert_eq!(config["users"], json!([{"name": "alice@main", "user": {}}]));

    let own = document(&cluster.plane.kubeconfig_for("alice", &[]).unwrap());
    config["users"][0]["user"] = own["users"][0]["user"].clone();
    let quota = cluster.with_kubeconfig(&config.to_string()).get("quota leasehold").await;
    assert_eq!(quota["metadata"]["namespace"], name);

    for (sign_in, words) in [
        (
            json!({"method": "oidc", "issuer": "https://id.example", "client_id": "k8s"}),
            "--oidc-client-id=k8s",
        ),
        (
            json!({"method": "eks", "cluster_id": "prod", "region": "eu-west-1"}),
            "--cluster-name=prod",
        ),
        (
            json!({"method": "rancher", "server": "https://r.example", "cluster_id": "c-1"}),
            "/k8s/clusters/c-1",
        ),
    ] {
        site.app.admin.patch("/clusters/main", json!({"sign_in": sign_in})).await.ok();
        let text = site.alice.get(&format!("{}/kubeconfig", at(&name))).await.text;
        assert!(
            !text.contains(
                document(&cluster.account)["users"][0]["user"]["token"].as_str().unwrap()
            )
        );
        assert_has(cluster.with_kubeconfig(&text).run("config view").await.ok(), words);
    }
}

#[tokio::test]
async fn one_kubeconfig_has_a_context_for_each_of_a_persons_namespaces() {
    let (site, cluster) = Site::start().await;
    let (lent, own) = (site.namespace("a-lent").await, unique("b-own"));
    site.namespace("private").await;
    site.change("access", &lent, json!({"subject": subject("bob"), "role": "view"})).await;
    site.app
        .grant(&site.bob.ask_namespace(json!({"tenant": "payments", "namespace": own})).await.ok())
        .await;

    let config = site.bob.get("/me/kubeconfig").await.text;
    let contexts = cluster.with_kubeconfig(&config).run("config get-contexts -o name").await.ok();
    assert_eq!(contexts, format!("main/{lent}\nmain/{own}\n"));
}

#[tokio::test]
async fn an_owner_gets_a_short_lived_token_for_ci() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("ci").await;
    let (path, body) =
        (format!("{}/tokens", at(&name)), json!({"service_account": "ci", "expires_in": "10m"}));
    site.alice.post(&path, body.clone()).await.refused_at(
        422,
        "service_account",
        "create serviceaccount ci",
    );
    cluster.user("alice", &[]).run(&format!("-n {name} create serviceaccount ci")).await.ok();
    site.change(
        "access",
        &name,
        json!({"subject": {"kind": "ServiceAccount", "name": "ci"}, "role": "edit"}),
    )
    .await;

    site.carol.post(&path, body.clone()).await.refused(403, "Only an owner");
    let long = json!({"service_account": "ci", "expires_in": "30d"});
    site.alice.post(&path, long).await.refused_at(422, "expires_in", "from 10m to 1d");
    let issued = site.alice.post(&path, body).await.ok();
    let ci = cluster.with_kubeconfig(issued["kubeconfig"].as_str().unwrap());
    ci.run("create configmap built").await.ok();
    ci.run("-n default get pods").await.refused("cannot list resource");

    site.alice
        .finds("/audit?action=token.service_account", json!({"after": {"service_account": "ci"}}))
        .await;
    assert!(!site.app.dump().await.contains(issued["token"].as_str().unwrap()));
}
