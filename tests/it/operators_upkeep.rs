//! Operators that are already there, that are upgraded, or that are deployed by others; and a
//! cluster's scan.

use serde_json::{Value, json};

use crate::support::{
    Cluster, OLD, Site, TestApp, assert_has, assert_includes, at, operator::TestOperator, unique,
};

#[tokio::test]
async fn a_wide_install_is_taken_over_with_its_leftovers_named() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (admin, name, stray) = (cluster.admin(), &operator.name, unique("stray"));
    for namespace in [&operator.home, &stray] {
        admin.run(&format!("create namespace {namespace}")).await.ok();
    }
    admin.apply(&operator.manifest()).await.ok();
    admin
        .run(&format!(
            "create clusterrolebinding {name}-extra --clusterrole=edit --serviceaccount={}:{name}",
            operator.home
        ))
        .await
        .ok();
    admin
        .run(&format!("wait --for=condition=Established crd/caches.{}", operator.group))
        .await
        .ok();
    admin.apply(&operator.resource(&stray).to_string()).await.ok();
    site.upload(name, &operator.manifest()).await;
    let (path, stranded) =
        (format!("/clusters/main/operators/{name}"), json!([format!("Cache {stray}/one")]));
    let standing = site.app.admin.get(&format!("{path}/standing")).await.ok();
    assert_includes(&standing, json!({"wide_bindings": [{"role": "edit"}], "stranded": stranded}));

    let request = site.ask_about("install", name, json!({})).await.ok();
    assert_has(&request["details"], &format!("It takes over what is there: ClusterRole {name}."));
    assert_has(&request["warnings"], &format!("keep it wide: ClusterRoleBinding {name}-extra"));
    site.app.grant(&request).await;
    let surprise = |found: &Value| {
        found["answers"].as_array().unwrap().iter().any(|it| it["allowed"] != it["expected"])
    };
    assert!(surprise(&site.app.admin.get(&path).await.ok()));
    let remove = standing["wide_bindings"][0]["remove"].as_str().unwrap();
    admin.run(&remove.trim_start_matches("kubectl").replace('\'', "")).await.ok();
    site.app.admin.post(&format!("{path}/recheck"), json!({})).await.ok();
    site.app.admin.until(&path, |found| !surprise(found)).await;
    assert_includes(
        &site.app.admin.get(&format!("{path}/standing")).await.ok(),
        json!({"wide_bindings": [], "stranded": stranded}),
    );
}

#[tokio::test]
async fn an_object_that_appears_after_the_request_is_not_taken_over() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (admin, name) = (cluster.admin(), &operator.name);
    site.upload(name, &operator.manifest()).await;
    let request = site.ask_about("install", name, json!({})).await.ok();
    admin.run(&format!("create clusterrole {name} --verb=get --resource=pods")).await.ok();
    site.app.admin.approve(&request).await.ok();
    assert_has(
        &site.app.admin.wait_for(&request, "failed").await["error"],
        "has appeared since the request",
    );
    assert_includes(
        &admin.get(&format!("clusterrole {name}")).await,
        json!({"rules": [{"resources": ["pods"]}]}),
    );
}

#[tokio::test]
async fn an_upgrade_shows_the_difference_in_rights_and_reaches_granted_namespaces() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (admin, name, own) = (cluster.admin(), &operator.name, site.namespace("search").await);
    let secret = format!(
        "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: licence, namespace: {}}}, stringData: {{key: hunter2}}}}",
        operator.home
    );
    site.install(name, &format!("{}{secret}", operator.manifest())).await;
    assert_eq!(
        admin.get(&format!("secret licence -n {}", operator.home)).await["data"]["key"],
        "aHVudGVyMg=="
    );
    assert!(!site.app.dump().await.contains("hunter2"));
    site.change("operator", &own, json!({"operator": name})).await;

    let next =
        operator.manifest().replace("[deployments, statefulsets]", "[deployments, daemonsets]");
    let next = next.replace(
        &format!("metadata: {{name: {name}}}\nrules"),
        &format!("metadata: {{name: {name}-2}}\nrules"),
    );
    let next = next.replace(
        &format!("kind: ClusterRole, name: {name}}}"),
        &format!("kind: ClusterRole, name: {name}-2}}"),
    );
    assert_has(
        &site.upload(name, &next).await["upgrade"],
        "on daemonsets.apps in the granted namespaces.",
    );
    let request = site.ask_about("install", name, json!({})).await.ok();
    assert_has(&request["summary"], "from version 1 to 2");
    assert_has(&request["details"], "update, watch on statefulsets.apps.");
    site.app.grant(&request).await;
    let creates =
        |resource: &str| format!("create {resource} -n {own} --as {}", operator.account());
    admin.gains(&creates("daemonsets")).await;
    admin.loses(&creates("statefulsets")).await;
    assert_eq!(admin.get(&format!("secret licence -n {}", operator.home)).await, Value::Null);
    site.ask_about("install", name, json!({})).await.refused_at(
        422,
        "operator",
        "would change nothing",
    );

    // A frozen namespace's tenant loses its custom resources, while the operator keeps them
    // running.
    site.change("release", &own, json!({})).await;
    cluster.user("alice", &[]).loses(&format!("delete caches.{} -n {own}", operator.group)).await;
    assert!(admin.can(&creates("daemonsets")).await);
    site.alice.sees(&at(&own), json!({"state": "frozen"})).await;
}

#[tokio::test]
async fn an_rbac_only_install_deploys_nothing_and_says_what_to_set() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (admin, name, own) = (cluster.admin(), &operator.name, site.namespace("search").await);
    site.upload(name, &operator.manifest()).await;
    let single = json!({"name": name, "manifest": operator.manifest(), "watch": "--only", "watch_one": true});
    site.app.admin.post("/operators", single).await.ok();
    site.app.grant(&site.ask_about("install", name, json!({"rbac_only": true})).await.ok()).await;
    assert_has(
        &site.change("operator", &own, json!({"operator": name})).await["warnings"],
        "Its team must add",
    );
    assert!(admin.can(&format!("list secrets -n {own} --as {}", operator.account())).await);
    assert_eq!(operator.watches(&admin).await, Value::Null);
    let watches = json!({"watches": [{"setting": "--only", "value": own}]});
    assert_includes(
        &site.app.admin.get(&format!("/clusters/main/operators/{name}")).await.ok(),
        watches,
    );
    assert!(!site.bob.get("/installations").await.text.contains(&own));
    let second = site.namespace("second").await;
    site.alice.ask("operator", &second, json!({"operator": name})).await.refused_at(
        422,
        "operator",
        "can watch only one namespace",
    );
}

#[tokio::test]
async fn a_bad_upload_names_its_cause() {
    let app = TestApp::start().await;
    let upload = async |manifest: &str| {
        app.admin.post("/operators", json!({"name": "bad", "manifest": manifest})).await
    };
    upload("kind: Role\nmetadata:\n  name: {{ .Release.Name }}\n").await.refused_at(
        422,
        "manifest",
        "unrendered Helm template",
    );
    upload("a: b\n  c: [\n").await.refused_at(422, "manifest", "line 2");
    upload("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}").await.refused_at(
        422,
        "manifest",
        "Is its RBAC included?",
    );
    let manifest = TestOperator::new().manifest();
    let unbound =
        upload(&manifest.replace("kind: ClusterRole, name: ", "kind: ClusterRole, name: other-"))
            .await
            .ok();
    assert_has(&unbound["concerns"], "missing from the file");
    let saved =
        format!("\u{feff}---\n{}# {}\n", manifest, "x".repeat(2 << 20)).replace('\n', "\r\n");
    assert_eq!(upload(&saved).await.ok()["rights"], upload(&manifest).await.ok()["rights"]);
}

#[tokio::test]
async fn a_scan_finds_a_crd_that_hurts_and_versions_that_are_too_far_apart() {
    // The faulty CRD breaks kubectl for everyone on the cluster, so this one is not shared.
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::start(OLD));
    let site = app.with_tenants(&cluster).await;
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "old"}, "status": {"nodeInfo": {"kubeletVersion": "v1.15.3"}}});
    cluster
        .admin()
        .run_with(&["create", "--validate=false", "-f", "-"], &node.to_string())
        .await
        .ok();
    let faulty = "{type: array, items: {type: object}, x-kubernetes-preserve-unknown-fields: true}";
    let crd = TestOperator::new()
        .manifest()
        .split("---")
        .next()
        .unwrap()
        .replace("{type: integer}", faulty);
    cluster.admin().apply(&crd).await.ok();
    let scan = site.app.admin.get("/clusters/main/scan?kubectl=v1.34.3").await.ok();
    assert_includes(
        &scan,
        json!({"crds": 1, "faults": [{"code": "preserve_breaks_kubectl", "hurts": "everyone"}]}),
    );
    assert_has(&scan["skew"][0]["fault"], "3 minor versions behind");
    assert_has(&scan["skew"][1]["fault"], "Use kubectl 1.17 to 1.19");
    site.app.admin.get("/clusters/main/scan?kubectl=new").await.refused_at(
        422,
        "kubectl",
        "such as 1.34",
    );
}
