//! An operator's requests say what they meet on the cluster, and do nothing else there.

use serde_json::{Value, json};

use crate::support::{
    Site, assert_has, assert_includes, at, operator::TestOperator, pages::Pages, unique,
};

#[tokio::test]
async fn the_same_operator_is_refused_under_a_second_name_also_at_approval() {
    let (site, cluster) = Site::start().await;
    let operator = TestOperator::new();
    let first = &operator.name;
    let second = unique("again");
    site.upload(first, &operator.manifest()).await;
    site.upload(&second, &operator.manifest()).await;
    let early = site.ask_about("install", &second, json!({})).await.ok();
    site.app.grant(&site.ask_about("install", first, json!({})).await.ok()).await;

    let cause = format!("The operator {first} on this cluster already has");
    site.app.admin.approve(&early).await.refused(409, &cause);
    for rbac_only in [false, true] {
        let refusal = site.ask_about("install", &second, json!({"rbac_only": rbac_only})).await;
        refusal.refused_at(422, "operator", &cause);
    }
    let deployment = cluster.admin().get(&format!("deployment {first} -n {}", operator.home)).await;
    assert_eq!(deployment["metadata"]["labels"]["leasehold.dev/operator"], first.as_str());
}

#[tokio::test]
async fn a_namespace_that_two_operators_run_in_is_shared_and_not_taken_over() {
    let (site, _) = Site::start().await;
    let first = TestOperator::new();
    let second = TestOperator { home: first.home.clone(), ..TestOperator::new() };
    site.install(&first.name, &first.manifest()).await;
    site.upload(&second.name, &second.manifest()).await;
    let request = site.ask_about("install", &second.name, json!({})).await.ok();
    let warning = format!("shares the namespace {} with the operator {}", first.home, first.name);
    assert_has(&request["warnings"], &warning);
    assert!(!request["details"].to_string().contains("takes over"), "{}", request["details"]);
    site.app.grant(&request).await;
}

#[tokio::test]
async fn only_what_is_there_is_named_as_taken_over() {
    let (site, cluster) = Site::start().await;
    let admin = cluster.admin();
    let operator = TestOperator::new();
    let TestOperator { name, home, .. } = &operator;
    admin.run(&format!("create namespace {home}")).await.ok();
    admin.run(&format!("-n {home} create serviceaccount {name}")).await.ok();
    admin.run(&format!("-n {home} create configmap settings --from-literal=by=hand")).await.ok();
    let metadata = json!({"name": "settings", "namespace": home});
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"by": "us"}});
    site.upload(name, &format!("{}---\n{settings}", operator.manifest())).await;

    let request = site.ask_about("install", name, json!({})).await.ok();
    let details: Vec<String> = serde_json::from_value(request["details"].clone()).unwrap();
    let taken: Vec<_> = details
        .iter()
        .filter_map(|detail| detail.strip_prefix("It takes over what is there: "))
        .collect();
    assert_eq!(taken, [format!("Namespace {home}."), format!("ServiceAccount {home}/{name}.")]);
    assert_has(&request["details"], &format!("any that it then finds: ConfigMap {home}/settings."));
    site.app.grant(&request).await;
    assert_eq!(admin.get(&format!("configmap settings -n {home}")).await["data"]["by"], "us");
}

#[tokio::test]
async fn an_upload_is_not_shown_as_installed_nor_the_installed_bindings_as_wide() {
    let (site, _) = Site::start().await;
    let operator = TestOperator::new();
    let name = &operator.name;
    site.install(name, &operator.manifest()).await;
    let renamed = operator.manifest().replace(
        &format!("kind: ClusterRoleBinding\nmetadata: {{name: {name}}}"),
        &format!("kind: ClusterRoleBinding\nmetadata: {{name: renamed-{name}}}"),
    );
    assert_ne!(renamed, operator.manifest());
    site.upload(name, &renamed).await;

    let pages = Pages::of(&site.app.url, "alice").await;
    let list = pages.get("/operators").await;
    assert_has(list.texts("[data-label=Installed]").concat(), "Version 1 on main");
    assert_has(list.texts("[data-label='Latest upload']").concat(), "Version 2");
    let latest = pages.get(&format!("/operators/{name}")).await;
    assert_has(latest.texts(".other-version").concat(), "Version 1 is installed there");

    let upgrade = site.ask_about("install", name, json!({})).await.ok();
    assert!(!upgrade["warnings"].to_string().contains("keep it wide"), "{}", upgrade["warnings"]);
}

#[tokio::test]
async fn changing_to_only_its_rbac_leaves_the_operator_running_and_says_so() {
    let (site, cluster) = Site::start().await;
    let admin = cluster.admin();
    let operator = TestOperator::new();
    let TestOperator { name, home, .. } = &operator;
    site.install(name, &operator.manifest()).await;
    let deployment = format!("deployment {name} -n {home}");
    let uid = admin.get(&deployment).await["metadata"]["uid"].take();
    assert_ne!(uid, Value::Null);

    let request = site.ask_about("install", name, json!({"rbac_only": true})).await.ok();
    assert_has(&request["summary"], "leave its workloads to its team");
    assert_has(&request["warnings"], "These keep running as they are");
    assert_has(&request["warnings"], &format!("Deployment {home}/{name}"));
    assert!(!request["changes"].to_string().contains("Deployment"), "{}", request["changes"]);
    site.app.grant(&request).await;
    assert_eq!(admin.get(&deployment).await["metadata"]["uid"], uid);

    let removal = site.ask_about("uninstall", name, json!({})).await.ok();
    assert_has(&removal["details"], "Its workloads are its team's, and stay.");
    site.app.grant(&removal).await;
    assert_eq!(admin.get(&deployment).await["metadata"]["uid"], uid);
}

#[tokio::test]
async fn after_a_revoke_an_owner_can_get_rid_of_custom_resources_and_make_no_more() {
    let (site, cluster) = Site::start().await;
    let operator = TestOperator::new();
    site.install(&operator.name, &operator.manifest()).await;
    let name = site.namespace("left").await;
    let granted = site.change("operator", &name, json!({"operator": operator.name})).await;
    let alice = cluster.user("alice", &[]);
    let caches = format!("caches.{} -n {name}", operator.group);
    alice.gains(&format!("create {caches}")).await;
    let mut resource = operator.resource(&name);
    resource["metadata"]["finalizers"] = json!(["example.com/clean-up"]);
    alice.create(resource).await;
    let page = Pages::of(&site.app.url, "alice").await.get(&at(&name)).await;
    assert_has(page.texts("#operators").concat(), "Delete its custom resources before you revoke");

    site.alice.delete(&format!("{}/operators/{}", at(&name), operator.name)).await.ok();
    alice.loses(&format!("create {caches}")).await;
    cluster.user("carol", &[]).loses(&format!("list {caches}")).await;
    alice.gains(&format!("list {caches}")).await;
    assert_includes(&alice.get(&caches).await["items"], json!([{"metadata": {"name": "one"}}]));
    alice.run(&format!("delete {caches} one --wait=false")).await.ok();
    let patch = r#"{"metadata":{"finalizers":null}}"#;
    alice.run(&format!("patch {caches} one --type=merge -p {patch}")).await.ok();
    cluster.admin().sees(&format!("{caches} one"), Value::Null).await;

    site.alice.delete(&format!("{}/grants/{}", at(&name), granted["id"])).await.ok();
    alice.loses(&format!("list {caches}")).await;
}
