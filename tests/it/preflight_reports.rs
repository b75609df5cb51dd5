//! What preflight says: offline, over REST and on its page.

use leasehold::sandbox::scratch_dir;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Browser, NEW, Site,
    api::Reply,
    assert_has, assert_includes, at,
    guardrails::{as_kind, service},
    program::{Ran, leasehold},
    unique,
    workloads::{claim, deployment, pod, privileged, requesting},
};

const RULES: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {leasehold.dev/guarded-by: a1, guardrails.leasehold.dev/no-node-ports: deny}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap}, spec: {hard: {cpu: 1, requests.storage: 5Gi}}, status: {used: {cpu: 200m}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: each}, spec: {limits: [{type: Container, defaultRequest: {cpu: 200m}, max: {memory: 1Gi}}]}}
";

fn file(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

async fn offline(manifest: &str, rules: &str) -> Ran {
    let path = scratch_dir("preflight").unwrap().join("rules.yaml");
    std::fs::write(&path, rules).unwrap();
    leasehold(&["preflight", "-", "--rules", path.to_str().unwrap(), "--output", "json"], manifest)
        .await
}

async fn report(objects: &[Value], status: i32) -> Value {
    let ran = offline(&file(objects), RULES).await;
    assert_eq!(ran.status, Some(status), "{ran:?}");
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["objects"].take()
}

#[tokio::test]
async fn offline_it_expands_workloads_and_gives_every_refusal() {
    let greedy = json!({"resources": {"limits": {"memory": "2Gi"}}});
    let mut database = as_kind(deployment("team", "db", 2, requesting("cpu", "1m")), "StatefulSet");
    database["spec"]["volumeClaimTemplates"] = json!([claim("team", "data", "3Gi")]);
    let found = report(
        &[
            deployment("team", "web", 5, greedy),
            service("team", "door", json!({"type": "NodePort"})),
            database,
        ],
        1,
    )
    .await;
    let wanted = json!([
        {"kind": "Deployment", "made_by": null, "allowed": true},
        {"kind": "Service", "allowed": false, "denials": [{"guardrail": "no-node-ports"}]},
        {"kind": "StatefulSet", "allowed": true},
        {"kind": "Pod", "made_by": "Deployment/web", "count": 5, "denials": [{"step": "limit_range_bounds"}, {"step": "quota"}]},
        {"kind": "Pod", "made_by": "StatefulSet/db", "allowed": true},
        {"kind": "PersistentVolumeClaim", "name": "data-db-0", "count": 2, "denials": [{"step": "quota"}]},
    ]);
    assert_includes(&found, wanted);
    assert_has(&found[3]["denials"][1]["message"], "4 of 5 fit");
    assert_includes(
        &found[3]["trace"][1],
        json!({"step": "limit_range_defaults", "outcome": "mutated"}),
    );
}

#[tokio::test]
async fn an_object_that_exists_is_an_update_whose_surge_must_fit() {
    let web = |container| deployment("team", "web", 4, container);
    let same = report(&[web(json!({})), web(json!({}))], 0).await;
    assert_eq!(same[1]["operation"], "UPDATE");
    assert_has(
        &same[2]["warnings"],
        "requests.cpu fits quota cap, but a roll-out's surge of 1 needs requests.cpu=1.2",
    );
    let rolled = report(&[web(json!({})), web(json!({"args": ["new"]}))], 1).await;
    assert_has(&rolled[3]["denials"][0]["message"], "surge of 1");
}

#[tokio::test]
async fn an_ephemeral_volume_is_a_claim_for_each_pod() {
    let mut web = deployment("team", "web", 2, json!({}));
    let template = json!({"spec": claim("team", "a", "2Gi")["spec"]});
    web["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "tmp", "ephemeral": {"volumeClaimTemplate": template}}]);
    let found = report(&[web.clone(), web.clone(), as_kind(web, "Pod")], 1).await;
    let each =
        json!({"kind": "PersistentVolumeClaim", "name": "web-0-tmp", "count": 2, "allowed": true});
    assert_includes(&json!([found[4], found[6]]), json!([each, each]));
    assert_has(&found[6]["warnings"], "surge of 1 needs requests.storage=6Gi");
    assert_includes(&found[7], json!({"name": "web-tmp", "made_by": "Pod/web", "allowed": false}));
    assert_has(
        &found[7]["denials"][0]["message"],
        "requested: requests.storage=2Gi, used: requests.storage=4Gi",
    );
}

#[tokio::test]
async fn rules_that_cannot_be_used_stop_the_command() {
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {validation: []}}";
    let ran = offline(&file(&[pod("team", "a", json!({}))]), policy).await;
    assert_eq!(ran.status, Some(2));
    ran.refused("unknown field `validation`");
    offline(&file(&vec![claim("team", "a", "1Gi"); 2001]), RULES)
        .await
        .refused("the limit is 2000 objects");
}

#[tokio::test]
async fn online_it_counts_what_is_live_and_catches_other_peoples_rules() {
    let (site, cluster) = Site::on(NEW).await;
    let (name, alice, theirs) =
        (site.namespace_on(cluster, json!({})).await, cluster.user("alice", &[]), unique("theirs"));
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": theirs}, "spec": spec});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["persistentvolumeclaims"]});
    let matches = json!({"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}});
    let policy = json!({"matchConstraints": matches, "validations": [{"expression": "false", "messageExpression": "'not for ' + request.userInfo.username"}]});
    let binding = json!({"policyName": theirs, "validationActions": ["Deny"]});
    cluster
        .admin()
        .apply(&file(&[
            object("ValidatingAdmissionPolicy", policy),
            object("ValidatingAdmissionPolicyBinding", binding),
        ]))
        .await
        .ok();
    alice.create(deployment(&name, "web", 1, requesting("cpu", "700m"))).await;
    alice.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 1}})).await;
    alice.comes_to(&claim(&name, "data", "1Gi"), Some("not for alice")).await;

    let objects = [
        deployment(&name, "web", 2, requesting("cpu", "700m")),
        claim(&name, "data", "1Gi"),
        pod("kube-system", "away", json!({})),
    ];
    let send = async |body: String| {
        Reply::to(site.carol.request(Method::POST, &format!("{}/preflight", at(&name))).body(body))
            .await
    };
    let found = send(file(&objects)).await.ok()["objects"].take();
    let wanted = json!([
        {"operation": "UPDATE", "allowed": true},
        {"denials": [{"step": "dry_run"}]},
        {"denials": [{"step": "namespace_lifecycle"}]},
        {"made_by": "Deployment/web", "denials": [{"step": "quota"}]},
    ]);
    assert_includes(&found, wanted);
    assert_has(&found[1]["denials"][0]["message"], "not for carol");
    assert_has(
        &found[3]["denials"][0]["message"],
        "requested: requests.cpu=700m, used: requests.cpu=700m",
    );
    assert!(alice.get(&format!("-n {name} pvc data")).await.is_null());
    send("a: [".into()).await.refused_at(422, "manifest", "not valid YAML");

    let browser = Browser::without_javascript().await;
    site.app.sign_in(&browser, "alice").await;
    browser.goto(&format!("{}{}/preflight", site.app.url, at(&name))).await;
    browser.fill("#f-manifest", &pod(&name, "root", privileged()).to_string()).await;
    browser.press("Try it").await;
    browser.sees("#report", "privileged containers are not allowed").await;
    browser.close().await;

    let browser = Browser::open().await;
    site.app.sign_in(&browser, "admin").await;
    browser.goto(&format!("{}/new/guardrail", site.app.url)).await;
    let typed = browser.value("#f-policy").await.replace("?labels.orValue({})", "labels");
    browser.fill_all(&[("name", "team-label"), ("policy", &typed)]).await;
    browser
        .sees("#outcome", "This form works: 'team' in object.metadata.?labels.orValue({})")
        .await;
    browser.press("Show which live objects would fail").await;
    browser.sees("#outcome", "Deployment/web").await;
    browser.press("Create the guardrail").await;
    browser.wait_for("Turn it on in a profile").await;
    browser.close().await;
}
