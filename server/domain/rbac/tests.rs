use serde_json::{Value, json};

use super::*;
use crate::domain::{
    manifest::{Manifest, ManifestError},
    values::severity::Severity,
};

fn role(name: &str, rules: Value) -> Value {
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules})
}

/// Binds a ClusterRole to ops/op, cluster-wide if `namespace` is empty.
fn binding(role: &str, namespace: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" },
        "metadata": {"name": role, "namespace": namespace},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "op", "namespace": "ops"}],
    })
}

fn rule(group: &str, resource: &str, verb: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]})
}

fn policy(objects: impl IntoIterator<Item = Value>) -> Result<Policy, ManifestError> {
    Policy::read(&Manifest::from_values(objects).unwrap())
}

fn found(objects: impl IntoIterator<Item = Value>) -> Vec<String> {
    review(&policy(objects).unwrap())
        .findings
        .iter()
        .map(|it| format!("{} {}", it.severity, it.code))
        .collect()
}

#[test]
fn a_right_is_judged_by_where_it_holds() {
    let rbac = "rbac.authorization.k8s.io";
    for (group, resource, verb, namespace, expected) in [
        ("", "secrets", "watch", "", "high read_secrets"),
        ("", "secrets", "get", "kube-system", "high read_secrets"),
        ("", "secrets", "get", "team", ""),
        ("", "pods/exec", "get", "", "high exec"),
        ("*", "*/exec", "create", "team", "medium exec"),
        ("apps", "deployments", "patch", "", "high create_workloads"),
        ("apps", "deployments", "patch", "ops", ""),
        (rbac, "roles", "escalate", "ops", "high escalate"),
        (rbac, "clusterroles", "bind", "team", "high bind"),
        ("", "users", "impersonate", "", "high impersonate"),
        ("", "users", "impersonate", "team", "medium dead_rule"),
        ("", "serviceaccounts/token", "create", "", "high mint_tokens"),
        ("", "nodes/proxy", "get", "", "high nodes"),
        ("", "nodes", "list", "", ""),
        ("", "persistentvolumes", "create", "", "high write_volumes"),
        ("", "persistentvolumes", "create", "team", "medium dead_rule"),
        ("admissionregistration.k8s.io", "*", "patch", "", "high write_webhooks"),
        ("", "namespaces", "patch", "team", "high relabel_namespaces"),
        ("", "namespaces", "list", "team", "medium dead_rule"),
        ("", "deployments", "create", "", "low dead_rule"),
        ("", "pods", "read", "", "low dead_rule"),
        ("policy", "podsecuritypolicies", "use", "team", ""),
    ] {
        let found =
            found([role("r", json!([rule(group, resource, verb)])), binding("r", namespace)]);
        assert_eq!(found.join(", "), expected, "{verb} {resource} in {namespace:?}");
    }
}

#[test]
fn aggregated_and_built_in_roles_count() {
    let (mut whole, mut part) =
        (role("whole", Value::Null), role("part", json!([rule("", "secrets", "list")])));
    whole["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchExpressions": [{"key": "in", "operator": "Exists"}]}]});
    part["metadata"]["labels"] =
        json!({"in": "x", "rbac.authorization.k8s.io/aggregate-to-view": "true"});
    assert_eq!(found([whole, part.clone(), binding("whole", "")]), ["high read_secrets"]);
    assert_eq!(found([binding("view", "")]), [""; 0]);
    assert_eq!(found([part.clone(), binding("view", "")]), ["high read_secrets"]);
    assert!(found([binding("cluster-admin", "")]).contains(&"high escalate".to_owned()));
    part["rules"] = json!([rule("", "namespaces", "patch")]);
    assert_eq!(found([part, binding("system:auth-delegator", "")]), ["high widens_tenants"]);
}

#[test]
fn a_missing_role_is_named() {
    let findings = review(&policy([binding("elsewhere", "")]).unwrap()).findings;
    assert_eq!((findings[0].code, findings[0].severity), (Code::MissingRole, Severity::Medium));
    assert!(
        findings[0].message.contains("refers to ClusterRole elsewhere, which is missing"),
        "{findings:?}"
    );
}

#[test]
fn rbac_that_the_api_server_would_refuse_is_an_error() {
    let many: Vec<String> = (0..200).map(|number| format!("n{number}")).collect();
    let mut misspelt = role("r", json!([]));
    misspelt["kind"] = "Clusterrole".into();
    for (object, cause) in [
        (
            role("r", json!([{"apiGroups": [""], "resource": ["pods"], "verbs": ["get"]}])),
            "unknown field `resource`",
        ),
        (
            role("r", json!([{"apiGroups": [""], "resources": ["pods"], "verbs": "get"}])),
            "rules[0].verbs",
        ),
        (role("r", json!([{"resources": ["pods"], "verbs": ["get"]}])), "it has no apiGroups"),
        (
            role("r", json!([{"apiGroups": many, "resources": many, "verbs": many}])),
            "the limit is 4000000 rights",
        ),
        (misspelt, "has a kind that RBAC lacks"),
    ] {
        let message = policy([object]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn what_is_missing_is_looked_for_where_the_account_works() {
    let rules =
        json!([rule("", "pods", "get"), rule("", "nodes", "get"), rule("batch", "*", "create")]);
    let original = policy([role("r", rules), binding("r", "")]).unwrap();
    let by_hand = role(
        "r",
        json!([
            rule("", "pods", "*"),
            rule("", "nodes", "get"),
            rule("batch", "*/status", "create")
        ]),
    );
    let lacking = missing(&policy([by_hand, binding("r", "team")]).unwrap(), &original);
    let lacking: Vec<_> =
        lacking.iter().map(|it| format!("{:?} {}", it.namespaces, it.rule)).collect();
    assert_eq!(lacking, ["[] get on nodes", "[\"team\"] create on cronjobs.batch, jobs.batch"]);
    assert_eq!(missing(&original, &original), []);
}

#[test]
fn rules_survive_being_taken_apart() {
    let rules: Vec<Rule> = serde_json::from_value(json!([
        {"apiGroups": ["", "apps"], "resources": ["a", "b"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["c"], "verbs": ["get"], "resourceNames": ["x", "y"]},
        {"nonResourceURLs": ["/metrics"], "verbs": ["get"]},
    ]))
    .unwrap();
    let rights = Rights::of(&rules);
    assert_eq!(Rights::of(&rights.rules()), rights);
    let get = Right::new("", "c", "get");
    assert_eq!(
        [&get, &get.named("x"), &get.named("z")].map(|right| rights.allows(right)),
        [false, true, false]
    );
}
