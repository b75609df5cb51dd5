//! The contract of `review`, `narrow` and `crd`: streams, formats and exit statuses.

use serde_json::Value;

use crate::support::{
    assert_has,
    manifests::{fixture, objects},
    program::leasehold,
};

const OPERATOR: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: op}
rules: [{apiGroups: [''], resources: [secrets, namespaces], verbs: [list, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: op}
roleRef: {kind: ClusterRole, name: op}
subjects: [{kind: ServiceAccount, name: milvus-operator, namespace: milvus-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op, namespace: milvus-operator}
spec:
  template:
    spec: {serviceAccountName: milvus-operator, containers: [{name: op, image: 'milvus-operator:v1.3.8'}]}
";

fn messages(report: &Value, code: &str) -> String {
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code);
    findings.map(|finding| format!("{} {}\n", finding["severity"], finding["message"])).collect()
}

#[tokio::test]
async fn review_finds_what_the_usual_split_of_a_role_leaves_open() {
    let ran = leasehold(
        &["review", &fixture("milvus-split.yaml"), "--against", "-", "--output", "json"],
        OPERATOR,
    )
    .await;
    assert_eq!(ran.status, Some(1));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_has(messages(&report, "read_secrets"), "can read Secrets cluster-wide");
    assert_has(messages(&report, "exec"), "can exec into pods cluster-wide (get on pods/exec)");
    for dead in [
        "persistentvolumes",
        "customresourcedefinitions",
        "podsecuritypolicies",
        "clusterrolebindings",
    ] {
        assert_has(messages(&report, "dead_rule"), dead);
    }
    assert_eq!(report["missing"].as_array().unwrap().len(), 1);
    assert_eq!(report["missing"][0]["resources"][0], "namespaces");
}

#[tokio::test]
async fn narrow_writes_the_manifest_apart_from_its_report() {
    let ran =
        leasehold(&["narrow", "-", "--namespace", "a", "b", "--namespace", "c,d"], OPERATOR).await;
    assert_has(&ran.stderr, "patch on namespaces");
    let narrowed = ran.ok();
    assert_has(&narrowed, "--watch-namespace=a,b,c,d,milvus-operator");
    assert_has(leasehold(&["review", "-"], &narrowed).await.ok(), "No findings.");

    let json =
        leasehold(&["narrow", "-", "--namespace", "a,b,c,d", "--output", "json"], OPERATOR).await;
    assert_eq!(
        serde_json::from_str::<Value>(&json.stderr).unwrap()["withheld"][0]["reason"],
        "changes_namespaces"
    );
    assert_eq!(objects(&json.ok()), objects(&narrowed));
}

#[tokio::test]
async fn an_operator_that_cannot_be_limited_is_still_written_whole() {
    let ran =
        leasehold(&["narrow", "-", "--namespace", "a"], &OPERATOR.replace("v1.3.8", "v0.9.3"))
            .await;
    assert_eq!(ran.status, Some(1));
    assert_has(ran.stderr, "watch_not_scoped");
    assert_eq!(objects(&ran.stdout).len(), 6);
}

#[tokio::test]
async fn every_command_refuses_bad_input_with_status_2_and_no_output() {
    let template = fixture("chart/templates/rbac.yaml");
    for command in [
        "review",
        "narrow --namespace=a",
        "crd check --kubernetes=1.34",
        "crd fix --kubernetes=1.34",
    ] {
        for (file, input, cause) in [
            (template.as_str(), "", "unrendered Helm template: line 4"),
            ("-", "kind: Role\n  rules: []\n", "standard input: This is not valid YAML at line 2"),
            ("-", "", "is empty"),
            ("/dev/zero", "", "the limit is 32 MiB"),
            ("no-such.yaml", "", "cannot read no-such.yaml"),
        ] {
            let ran = leasehold(&command.split(' ').chain([file]).collect::<Vec<_>>(), input).await;
            assert_eq!((ran.status, ran.stdout.as_str()), (Some(2), ""), "{command} {file}");
            assert_has(ran.stderr, cause);
        }
    }
}
