//! An operator's own objects are repaired as a namespace's are, and no operator harms another.

use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    Browser, Cluster, NEW, OLD, Pages, Site, TestApp, assert_has, assert_includes, at,
    cluster::Kubectl, eventually, manifests, operator::TestOperator, relay::Relay, unique,
};

const IMAGE: &str = "/spec/template/spec/containers/0/image";
const WATCH_LIST: &str = "/spec/template/spec/containers/0/env/0/value";

/// The state of an intact operator, on a cluster that has no node for its pods.
const IN_PLACE: &str = "starting";

fn path(operator: &TestOperator) -> String {
    format!("/clusters/main/operators/{}", operator.name)
}

fn deployment(operator: &TestOperator) -> String {
    format!("deployment {} -n {}", operator.name, operator.home)
}

async fn set(root: &Kubectl, object: &str, field: &str, value: Value) {
    let patch = json!([{"op": "add", "path": field, "value": value}]);
    root.run(&format!("patch {object} --type=json -p {patch}")).await.ok();
}

async fn field(root: &Kubectl, object: &str, field: &str) -> Value {
    root.get(object).await.pointer(field).cloned().unwrap_or_default()
}

async fn becomes(root: &Kubectl, object: &str, pointer: &str, wanted: &Value) {
    eventually(&format!("{pointer} is {wanted}"), async || {
        let found = field(root, object, pointer).await;
        if found == *wanted { Ok(()) } else { Err(found.to_string()) }
    })
    .await;
}

async fn edits_are_put_back(version: &str) {
    let ((site, cluster), operator) = (Site::on(version).await, TestOperator::new());
    let (root, admin, home) = (cluster.admin(), &site.app.admin, &operator.home);
    // The API server spells the amount and the Secret otherwise than they are sent.
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "licence", "namespace": home},
        "stringData": {"key": "hunter2"},
    });
    let limited = "resources: {limits: {cpu: 1000m}}\n        ports:";
    let manifest = operator.manifest().replace("ports:", limited);
    site.install(&operator.name, &format!("{manifest}---\n{secret}")).await;
    let drift = format!("{}/drift", path(&operator));
    let workload = deployment(&operator);
    let secret = format!("secret licence -n {home}");
    let role = format!("clusterrole {}", operator.name);

    let edits = [
        (&workload, "/spec/replicas", json!(0)),
        (&workload, IMAGE, json!("example.com/other:2")),
        (&workload, WATCH_LIST, json!("kube-system")),
        (&workload, "/metadata/labels/leasehold.dev~1operator", json!("nobody")),
        (&role, "/rules/0/verbs", json!(["impersonate"])),
        (&secret, "/data/key", json!("c3dvcmRmaXNo")),
    ];
    for (count, (object, pointer, value)) in edits.into_iter().enumerate() {
        let approved = field(&root, object, pointer).await;
        set(&root, object, pointer, value).await;
        becomes(&root, object, pointer, &approved).await;
        admin.until(&drift, |page| page["items"].as_array().unwrap().len() == count + 1).await;
    }
    let object = format!("Deployment/{home}/{}", operator.name);
    let scaled = json!([{"path": ["spec", "replicas"], "old": 0, "new": 1}]);
    admin.finds(&drift, json!({"object": object, "fields": scaled})).await;
    admin.finds(&drift, json!({"fields": [{"old": "example.com/other:2"}]})).await;
    let stored = site.app.dump().await;
    assert!(!stored.contains("c3dvcmRmaXNo") && !stored.contains("aHVudGVyMg"));

    root.run(&format!("delete {workload}")).await.ok();
    admin.finds(&drift, json!({"object": object, "deleted": true})).await;
    assert_eq!(operator.watches(&root).await, *home);
    admin.sees(&path(&operator), json!({"state": IN_PLACE, "differences": []})).await;
    let page = Pages::of(&site.app.url, "admin").await.get(&path(&operator)).await;
    assert_has(page.texts("#drift").concat(), "containers.0.image");
}

#[tokio::test]
async fn an_operator_that_is_scaled_down_or_edited_is_put_back() {
    edits_are_put_back(NEW).await;
}

#[tokio::test]
async fn it_is_put_back_on_the_oldest_kubernetes_too() {
    edits_are_put_back(OLD).await;
}

#[tokio::test]
#[ignore = "reads LEASEHOLD_SAMPLES"]
async fn a_real_operator_that_nobody_edits_has_no_drift() {
    // Its names are fixed, and its CRDs are large, so the cluster is not shared.
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::start(NEW));
    let site = app.with_tenants(&cluster).await;
    let (admin, path) = (&site.app.admin, "/clusters/main/operators/milvus");
    site.install("milvus", &manifests::sample("milvus.yaml.gz")).await;
    admin.post(&format!("{path}/recheck"), json!({})).await.ok();
    admin.sees(path, json!({"state": IN_PLACE})).await;
    assert_eq!(admin.items(&format!("{path}/drift")).await, Vec::<Value>::new());

    let workload = "deployment milvus-operator -n milvus-operator";
    let args = "/spec/template/spec/containers/0/args";
    let approved = field(&cluster.admin(), workload, args).await;
    set(&cluster.admin(), workload, &format!("{args}/-"), json!("--watch-namespace=")).await;
    becomes(&cluster.admin(), workload, args, &approved).await;
}

#[tokio::test]
async fn a_fight_over_an_operator_is_shown_and_slowed() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (root, admin, workload) = (cluster.admin(), &site.app.admin, deployment(&operator));
    site.install(&operator.name, &operator.manifest()).await;
    // Dated ahead, so that the wait lasts until the test ends it.
    let fought = "insert into operator_drift (cluster, operator, at, found)
        select cluster, operator, now() + interval '1 hour', $1
        from installations, generate_series(1, 5)";
    let repair = json!({"object": "Deployment/any", "deleted": true, "fields": []});
    let mut database = site.app.database().await;
    sqlx::query(fought).bind(repair).execute(&mut database).await.unwrap();

    set(&root, &workload, "/spec/replicas", json!(0)).await;
    let slowed = json!({"state": "failed", "contested": true, "differences": [{}]});
    admin.sees(&path(&operator), slowed).await;
    assert_eq!(field(&root, &workload, "/spec/replicas").await, 0);
    database.execute("update operator_drift set at = now() - interval '21 s'").await.unwrap();
    becomes(&root, &workload, "/spec/replicas", &json!(1)).await;
}

#[tokio::test]
async fn under_a_pause_edits_are_shown_and_stay_while_grants_still_reach_it() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (root, admin, own) = (cluster.admin(), &site.app.admin, site.namespace("search").await);
    site.install(&operator.name, &operator.manifest()).await;
    let (workload, pause) = (deployment(&operator), format!("{}/pause", path(&operator)));
    let approved = field(&root, &workload, IMAGE).await;
    admin.put(&pause, json!({"paused": true})).await.ok();
    admin.sees(&path(&operator), json!({"state": IN_PLACE, "paused_by": "admin"})).await;

    set(&root, &workload, IMAGE, json!("debug")).await;
    let shown = json!({"state": "failed", "differences": [{"fields": [{"old": "debug"}]}]});
    assert_has(&admin.sees(&path(&operator), shown.clone()).await["error"], "differ from what was");
    site.change("operator", &own, json!({"operator": operator.name})).await;
    assert_eq!(operator.watches(&root).await, format!("{own},{}", operator.home));
    admin.post(&format!("{}/recheck", path(&operator)), json!({})).await.ok();
    admin.sees(&path(&operator), shown).await;
    assert_eq!(field(&root, &workload, IMAGE).await, "debug");

    admin.put(&pause, json!({"paused": false})).await.ok();
    admin.sees(&path(&operator), json!({"state": IN_PLACE, "paused_by": null})).await;
    assert_eq!(field(&root, &workload, IMAGE).await, approved);
    admin.finds("/audit", json!({"action": "operator.paused", "actor": "admin"})).await;
}

#[tokio::test]
async fn edits_from_before_the_upgrade_stay_until_an_admin_decides() {
    let ((mut site, cluster), browser) = tokio::join!(Site::start(), Browser::open());
    let (edited, intact, root) = (TestOperator::new(), TestOperator::new(), cluster.admin());
    for operator in [&edited, &intact] {
        site.install(&operator.name, &operator.manifest()).await;
    }
    site.app.kill();
    root.run(&format!("scale {} --replicas=0", deployment(&edited))).await.ok();
    let as_migrated = "update installations set inherited = true, uids = '{}', compared_at = null";
    site.app.database().await.execute(as_migrated).await.unwrap();
    site.app.resume().await;

    let admin = &site.app.admin;
    admin.sees(&path(&edited), json!({"state": "failed", "awaits_decision": true})).await;
    admin.sees(&path(&intact), json!({"state": IN_PLACE, "awaits_decision": false})).await;
    root.run(&format!("scale {} --replicas=0", deployment(&intact))).await.ok();
    becomes(&root, &deployment(&intact), "/spec/replicas", &json!(1)).await;

    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}{}", site.app.url, path(&edited))).await;
    browser.sees("#differences", "spec.replicas is 0, not 1").await;
    browser.press("Put it back").await;
    browser.sees("#confirmation", "What was edited on the cluster is lost").await;
    browser.back().await;
    browser.press("Keep the edits").await;
    browser.sees("#paused", "admin has paused its repairs").await;
    browser.sees("#state", "changed").await;
    assert_eq!(field(&root, &deployment(&edited), "/spec/replicas").await, 0);
    browser.press("Resume").await;
    browser.sees("#drift", "spec.replicas was 0, not 1").await;
    browser.sees("#state", IN_PLACE).await;
    assert_eq!(field(&root, &deployment(&edited), "/spec/replicas").await, 1);
    browser.press("Pause repairs").await;
    browser.sees("#paused", "admin has paused its repairs").await;
    browser.close().await;
}

#[tokio::test]
async fn it_is_not_called_ready_while_its_cluster_does_not_answer() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let (relay, operator) = (Relay::to(cluster).await, TestOperator::new());
    let site = app.with_tenants_through(&relay.account).await;
    site.install(&operator.name, &operator.manifest()).await;
    site.app.admin.sees(&path(&operator), json!({"state": IN_PLACE, "stale": false})).await;
    let unready = site.app.admin.get(&path(&operator)).await.ok()["unready"].take();
    assert_has(unready, "0 of 1 pods are ready");

    relay.hold_all();
    site.app.admin.sees(&path(&operator), json!({"stale": true})).await;
    assert_eq!(site.app.admin.items("/installations").await[0]["state"], "applying");
    let page = Pages::of(&site.app.url, "admin").await.get("/operators").await;
    assert_eq!(page.texts(".badge.ready, .badge.starting"), Vec::<String>::new());
    relay.release();
    site.app.admin.sees(&path(&operator), json!({"state": IN_PLACE})).await;
}

#[tokio::test]
async fn an_upgrade_that_renames_a_role_reaches_a_paused_namespace() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (root, name, own) = (cluster.admin(), &operator.name, site.namespace("search").await);
    site.install(name, &operator.manifest()).await;
    site.change("operator", &own, json!({"operator": name})).await;
    site.app.admin.put(&format!("{}/pause", at(&own)), json!({"paused": true})).await.ok();

    let renamed = operator
        .manifest()
        .replace("[deployments, statefulsets]", "[deployments, daemonsets]")
        .replace(&format!("{{name: {name}}}\nrules"), &format!("{{name: {name}-2}}\nrules"))
        .replace(&format!("Role, name: {name}}}"), &format!("Role, name: {name}-2}}"));
    site.install(name, &renamed).await;
    let creates = |kind: &str| format!("create {kind} -n {own} --as {}", operator.account());
    root.gains(&creates("daemonsets")).await;
    root.loses(&creates("statefulsets")).await;
    site.alice.sees(&at(&own), json!({"state": "paused"})).await;
}

#[tokio::test]
async fn two_operators_share_a_namespace_and_either_can_be_removed() {
    let (site, cluster) = Site::start().await;
    let (root, admin, own) = (cluster.admin(), &site.app.admin, site.namespace("search").await);
    let first = TestOperator::new();
    let second = TestOperator { home: first.home.clone(), ..TestOperator::new() };
    for operator in [&first, &second] {
        site.install(&operator.name, &operator.manifest()).await;
    }
    for operator in [&first, &second] {
        admin.post(&format!("{}/recheck", path(operator)), json!({})).await.ok();
        site.change("operator", &own, json!({"operator": operator.name})).await;
        admin.sees(&path(operator), json!({"state": IN_PLACE})).await;
        assert_eq!(operator.watches(&root).await, format!("{own},{}", first.home));
    }

    site.alice.delete(&format!("{}/operators/{}", at(&own), first.name)).await.ok();
    site.app.grant(&site.ask_about("uninstall", &first.name, json!({})).await.ok()).await;
    assert_eq!(root.get(&deployment(&first)).await, Value::Null);
    root.run(&format!("scale {} --replicas=0", deployment(&second))).await.ok();
    becomes(&root, &deployment(&second), "/spec/replicas", &json!(1)).await;
    admin.sees(&path(&second), json!({"state": IN_PLACE})).await;
}

/// Such an install cannot be requested, but a database may hold one.
#[tokio::test]
async fn the_same_operator_under_a_second_name_takes_and_deletes_nothing() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (root, admin, twin) = (cluster.admin(), &site.app.admin, unique("twin"));
    site.install(&operator.name, &operator.manifest()).await;
    site.upload(&twin, &operator.manifest()).await;
    let crd = format!("caches.{}", operator.group);
    let takes_over = json!({"Namespace": [operator.home], "CustomResourceDefinition": [crd]});
    let approved = "insert into installations (cluster, operator, wanted, revision, due_at)
        select cluster, $1, jsonb_set(wanted, '{takes_over}', $2), 1, now() from installations";
    let database = &mut site.app.database().await;
    sqlx::query(approved).bind(&twin).bind(takes_over).execute(database).await.unwrap();

    let twins = format!("/clusters/main/operators/{twin}");
    let failed = admin.sees(&twins, json!({"state": "failed"})).await;
    assert_has(&failed["error"], &format!("It belongs to the operator {}", operator.name));
    let running = root.get(&deployment(&operator)).await["metadata"]["uid"].take();
    site.app.grant(&site.ask_about("uninstall", &twin, json!({})).await.ok()).await;

    let label = json!({"leasehold.dev/operator": operator.name});
    assert_includes(&root.get(&format!("crd {crd}")).await["metadata"], json!({"labels": label}));
    let metadata = json!({"uid": running, "labels": label});
    assert_includes(&root.get(&deployment(&operator)).await["metadata"], metadata);
    admin.sees(&path(&operator), json!({"state": IN_PLACE})).await;
}
