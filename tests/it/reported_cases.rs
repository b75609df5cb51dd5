//! The offline commands on inputs in the shape of public reports.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::support::{
    assert_has, assert_includes,
    manifests::{case, list, objects},
    program::{Ran, leasehold},
    workloads::pod,
};

/// Each word of `line` that names a file is one of the cases.
async fn run(line: &str, input: &str) -> Ran {
    let is_file = |word: &str| word.ends_with(".yaml") || word.ends_with(".txt");
    let words = line.split(' ').map(|word| if is_file(word) { case(word) } else { word.into() });
    leasehold(&words.collect::<Vec<_>>(), input).await
}

async fn verdict_on(expression: &Value) -> Value {
    let mut rules = objects(include_str!("../fixtures/cases/cel-rules.yaml"));
    rules[1]["spec"]["validations"][0]["expression"] = expression.clone();
    let ran = run("preflight cel-object.yaml --rules -", &list(rules)).await;
    match ran.status {
        Some(0) => true.into(),
        Some(1) if ran.stdout.contains("IS-FALSE") => false.into(),
        Some(1) if ran.stdout.contains("resulted in error") => "error".into(),
        Some(2) if ran.stderr.contains("validations.0.expression") => "compile_error".into(),
        _ => panic!("{ran:?}"),
    }
}

#[tokio::test]
async fn cel_gives_what_an_api_server_answered() {
    let check = async |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        assert_eq!(verdict_on(&case["expression"]).await, case["expected"], "{line}");
    };
    let lines = include_str!("../fixtures/cases/cel.jsonl").lines();
    stream::iter(lines).for_each_concurrent(2, check).await;
}

#[tokio::test]
async fn policies_see_what_the_api_server_fills_in() {
    for (name, status, words) in [
        ("default-tolerations", 1, "default-tolerations"),
        ("netpol-types", 0, "dmitted"),
        ("generate-name", 0, "dmitted"),
    ] {
        let ran = run(
            &format!("preflight preflight-{name}.yaml --rules preflight-{name}.rules.yaml"),
            "",
        )
        .await;
        assert_eq!(ran.status, Some(status), "{ran:?}");
        assert_has(&ran.stdout, words);
    }
}

#[tokio::test]
async fn a_crd_that_would_be_refused_is_repaired_or_fails() {
    for (name, words, after_fix) in [
        ("set-of-objects", "atomic", 0),
        ("protected-group", "api-approved.kubernetes.io", 1),
        ("default-misses-required", "default", 1),
        ("default-wrong-type", "default", 1),
        ("cel-cost", "cost", 1),
        ("pattern-lookahead", "RE2", 1),
    ] {
        let checked = run(&format!("crd check crd-{name}.yaml --kubernetes 1.34"), "").await;
        assert_eq!(checked.status, Some(1), "{checked:?}");
        assert_has(&checked.stdout, words);
        let fixed = run(&format!("crd fix crd-{name}.yaml --kubernetes 1.34"), "").await;
        assert_eq!(fixed.status, Some(after_fix), "{fixed:?}");
    }
}

#[tokio::test]
async fn operators_are_pointed_at_the_granted_namespace() {
    for (name, container) in [
        ("preset-flag", json!({"args": ["--namespaces=shop,ops"]})),
        ("unknown-minio", json!({"env": [{"name": "WATCHED_NAMESPACE", "value": "shop,ops"}]})),
        ("unknown-flink", json!({"env": [{"name": "WATCH_NAMESPACES", "value": "shop,ops"}]})),
        ("unknown-argo", json!({"args": ["--namespaced", "--managed-namespace=shop"]})),
    ] {
        let line = format!("narrow narrow-{name}.yaml --namespace shop --operator-namespace ops");
        let narrowed = objects(&run(&line, "").await.ok());
        let workload = narrowed.iter().find(|it| it["kind"] == "Deployment").unwrap();
        assert_includes(&workload["spec"]["template"]["spec"]["containers"][0], container);
        let binds_it =
            |it: &&Value| it["subjects"][0]["namespace"] == "ops" && it["kind"] == "RoleBinding";
        let mut bound: Vec<_> = narrowed
            .iter()
            .filter(binds_it)
            .map(|it| it["metadata"]["namespace"].as_str().unwrap())
            .collect();
        bound.dedup();
        assert_eq!(bound, ["ops", "shop"], "{name}");
    }
}

#[tokio::test]
async fn each_reason_is_explained_whole() {
    for (name, reasons) in [
        ("warden-helm", &["container tune is privileged"][..]),
        ("warden-two", &["autogke-no-host-port", "autogke-disallow-privilege"]),
        ("priority-missing", &["names the PriorityClass urgent"]),
        ("folded-webhook", &["the image must come from registry.example.com"]),
        ("warden-authz", &["provider manages the namespace kube-system"]),
        ("no-dry-run", &["check.store.example.com does not support dry runs"]),
    ] {
        let ran = run(&format!("explain explain-{name}.txt --output json"), "").await;
        assert_eq!(ran.status, Some(1), "{ran:?}");
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        let denials = report["denials"].as_array().unwrap();
        assert_eq!(denials.len(), reasons.len(), "{report}");
        denials.iter().zip(reasons).for_each(|(it, reason)| assert_has(&it["explanation"], reason));
        assert!(!ran.stdout.contains("Request the right"), "{report}");
    }
}

#[tokio::test]
async fn a_fold_is_joined_however_the_text_was_saved() {
    let text = include_str!("../fixtures/cases/explain-folded-webhook.txt");
    for (plain, saved) in [("\n", "\r\n"), ("\n", "\r"), (" ", "\u{a0}")] {
        let ran = run("explain -", &text.replace(plain, saved)).await;
        assert_has(ran.stdout, "the image must come from registry.example.com");
    }
}

#[tokio::test]
async fn pod_security_follows_the_version() {
    let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    let rules = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "cel", "labels": labels}});
    let path = leasehold::sandbox::scratch_dir("versions").unwrap().join("rules");
    std::fs::write(&path, rules.to_string()).unwrap();
    let mut unmasked = pod("cel", "a", json!({"securityContext": {"procMount": "Unmasked"}}));
    unmasked["spec"]["hostUsers"] = false.into();
    let line = |version| format!("preflight - --rules {} --kubernetes {version}", path.display());
    assert_has(run(&line("1.34"), &unmasked.to_string()).await.stdout, "violates PodSecurity");
    run(&line("1.35"), &unmasked.to_string()).await.ok();
    unmasked["spec"]["hostUsers"] = true.into();
    assert_has(run(&line("1.35"), &unmasked.to_string()).await.stdout, "violates PodSecurity");
}
