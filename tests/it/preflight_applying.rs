//! Preflight sees an object as the API server completes it, and an edit as `kubectl apply` makes it.

use leasehold::domain::{
    admission::preflight::{self, World},
    manifest::Manifest,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Api, Cluster, NEW, OLD, Pages, Site,
    api::Reply,
    assert_has, assert_includes, at,
    guardrails::service,
    manifests::{list, objects},
    unique,
    workloads::{deployment, privileged, requesting},
};

/// The ends of the paths of what the API server draws at random, or from a pool.
const DRAWN: [&str; 8] = [
    "uid",
    "/creationTimestamp",
    "/metadata/name",
    "/clusterIP",
    "/clusterIPs/0",
    "/nodePort",
    "/healthCheckNodePort",
    "/managedFields",
];

async fn preflight(api: &Api, namespace: &str, manifest: String) -> Value {
    let path = format!("{}/preflight", at(namespace));
    Reply::to(api.request(Method::POST, &path).body(manifest)).await.ok()
}

#[tokio::test]
async fn offline_defaults_are_those_that_a_dry_run_returns() {
    let (admin, name) = (Cluster::shared(NEW).await.admin(), unique("bare"));
    admin.run(&format!("create namespace {name}")).await.ok();
    admin.sees(&format!("-n {name} serviceaccount default"), json!({})).await;
    let text = include_str!("../fixtures/bare-objects.yaml");
    let line = ["-n", &name, "create", "--dry-run=server", "-o", "json", "-f", "-"];
    let answers = admin.run_with(&line, text).await.ok();
    let answers = serde_json::Deserializer::from_str(&answers).into_iter::<Value>();
    let (world, bare) = (World::new(&Manifest::default(), &name).unwrap(), objects(text));
    let answers: Vec<_> = answers.map(Result::unwrap).collect();
    assert_eq!(answers.len(), bare.len());

    let mut differences = Vec::new();
    for (mut object, real) in bare.into_iter().zip(answers) {
        object["metadata"]["namespace"] = name.clone().into();
        let ours = preflight::created(object, &world).object;
        let is_drawn = |change: &json_patch::PatchOperation| {
            let change = json!(change);
            let is_token =
                change["value"].as_str().is_some_and(|it| it.starts_with("kube-api-access-"));
            let path = change["path"].as_str().unwrap();
            change["op"] == "replace" && (is_token || DRAWN.iter().any(|end| path.ends_with(end)))
        };
        let changes = json_patch::diff(&ours, &real).0.into_iter().filter(|it| !is_drawn(it));
        differences.extend(changes.map(|change| format!("{}: {}", real["kind"], json!(change))));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// An object, its edit, and the words with which that is refused.
fn edits(name: &str) -> Vec<(Value, Value, Option<&'static str>)> {
    let web = |own: &str, container: Value| deployment(name, own, 0, container);
    let with = |mut object: Value, patch: Value| {
        json_patch::merge(&mut object, &json!({"spec": patch}));
        object
    };
    let door = |own: &str, patch: Value| with(service(name, own, json!({})), patch);
    let port = |number: u16| json!({"ports": [{"name": "http", "port": number}]});
    let from_a_secret =
        json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "a"}}});
    let probe = |kind: &str| json!({"readinessProbe": {kind: {"port": 80}}});
    let relabelled = json!({"selector": {"matchLabels": {"app": "b"}}, "template": {"metadata": {"labels": {"app": "b"}}}});
    vec![
        (door("port", port(80)), door("port", port(8080)), None),
        (
            web("env", json!({"env": [{"name": "A", "value": "a"}]})),
            web("env", json!({"env": [from_a_secret]})),
            None,
        ),
        (web("probe", probe("httpGet")), web("probe", probe("tcpSocket")), None),
        (
            web("strategy", json!({})),
            with(web("strategy", json!({})), json!({"strategy": {"type": "Recreate"}})),
            None,
        ),
        (web("root", privileged()), web("root", json!({})), None),
        (
            web("selector", json!({})),
            with(web("selector", json!({})), relabelled),
            Some("immutable"),
        ),
    ]
}

async fn edits_agree(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let fields = json!({"guardrails": {"pod-security-baseline": "off"}});
    let (name, alice) = (site.namespace_on(cluster, fields).await, cluster.user("alice", &[]));
    let edits = edits(&name);
    alice.apply(&list(edits.iter().map(|(before, ..)| before.clone()))).await.ok();
    for (_, after, refusal) in edits {
        let report = preflight(&site.alice, &name, after.to_string()).await;
        let (ours, real) = (&report["objects"][0], alice.apply(&after.to_string()).await);
        match refusal {
            None => assert_eq!((&ours["denials"], real.status), (&json!([]), Some(0)), "{real:?}"),
            Some(words) => {
                assert_has(&ours["denials"][0]["message"], words);
                real.refused(words);
            }
        }
    }
}

#[tokio::test]
async fn an_edit_gets_the_verdict_of_kubectl_apply() {
    tokio::join!(edits_agree(NEW), edits_agree(OLD));
}

#[tokio::test]
async fn a_binding_finds_the_role_before_it_in_the_file() {
    let (site, cluster) = Site::on(NEW).await;
    let name = site.namespace_on(cluster, json!({})).await;
    let chart = |resource: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: app, namespace: {name}}},
              rules: [{{apiGroups: [''], resources: [{resource}], verbs: [update]}}]}}\n---
             {{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: app, namespace: {name}}},
              roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: app}},
              subjects: [{{kind: ServiceAccount, name: default}}]}}"
        )
    };
    let (alice, greedy) = (cluster.user("alice", &[]), chart("resourcequotas"));
    let report = preflight(&site.alice, &name, greedy.clone()).await;
    assert_includes(&report["objects"], json!([{"allowed": false}, {"allowed": false}]));
    assert_has(&report["objects"][0]["denials"], "not currently held");
    alice.apply(&greedy).await.refused("not currently held");

    let report = preflight(&site.alice, &name, chart("configmaps")).await;
    assert_includes(&report["objects"], json!([{"denials": []}, {"denials": []}]));
    alice.apply(&chart("configmaps")).await.ok();
}

async fn typos_are_named(version: &str) {
    let (site, cluster) = Site::on(version).await;
    let name = site.namespace_on(cluster, json!({})).await;
    for (typed, field, remedy) in [
        ("resorces: {limits: {memory: 1Gi}}", "containers[0].resorces", "Did you mean resources?"),
        ("resources: {limits: {memory: 1GB}}", "resources.limits.memory", "Gi"),
        ("env: [{name: DEBUG, value: yes}]", "env[0].value", "Put it in quotes"),
    ] {
        let pod = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, image: a, {typed}}}]}}}}"
        );
        let denials = preflight(&site.alice, &name, pod).await["objects"][0]["denials"].take();
        assert_eq!(denials.as_array().unwrap().len(), 1, "{version}: {denials}");
        assert_has(&denials[0]["message"], field);
        assert_has(&denials[0]["remedy"], remedy);
    }
}

#[tokio::test]
async fn a_typo_is_named_with_its_mending() {
    tokio::join!(typos_are_named(NEW), typos_are_named(OLD));
}

#[tokio::test]
async fn the_request_for_more_quota_has_its_amounts() {
    let (site, cluster) = Site::on(NEW).await;
    let name = site.namespace_on(cluster, json!({})).await;
    let web = deployment(&name, "web", 4, requesting("cpu", "400m")).to_string();
    let quota = preflight(&site.alice, &name, web.clone()).await["quota"].take();
    assert_includes(&quota, json!({"requests.cpu": "2"}));

    let pages = Pages::of(&site.app.url, "alice").await;
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("manifest", &web).finish();
    let report = pages.post(&format!("{}/preflight", at(&name)), &form).await;
    let link = report.attributes("#report a[href*='quota.']", "href").remove(0);
    let filled = pages.get(&link).await.attributes("input[name='quota.requests.cpu']", "value");
    assert_eq!(filled, ["2"]);

    site.change("quota", &name, json!({"quota": quota})).await;
    let alice = cluster.user("alice", &[]);
    alice.apply(&web).await.ok();
    alice.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 4}})).await;
}
