use serde_json::json;

use super::*;

const EVERYTHING: &str =
    "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}, {nonResourceURLs: ['*'], verbs: ['*']}";

#[test]
fn everything_becomes_what_stays_inside_the_granted_namespaces() {
    for original in
        [operator(EVERYTHING), bare(CONTAINER) + &bound("ClusterRole", "cluster-admin", "")]
    {
        let result = narrowed(&original, &to(&["a", "b"]));
        for what in [
            "get secrets",
            "create pods/exec",
            "patch deployments.apps",
            "update toys/status.toy.example",
        ] {
            assert_eq!(
                ["a", "b", "ops", "c", ""].map(|it| result.can(what, it)),
                [true, true, true, false, false],
                "{what}"
            );
        }
        for what in [
            "list nodes",
            "create tokenreviews.authentication.k8s.io",
            "delete boxes.toy.example",
            "patch customresourcedefinitions.apiextensions.k8s.io toys.toy.example",
        ] {
            assert!(result.can(what, ""), "{what}");
        }
        for what in [
            "patch namespaces",
            "delete resourcequotas",
            "update limitranges",
            "escalate roles.rbac.authorization.k8s.io",
            "bind clusterroles.rbac.authorization.k8s.io",
            "impersonate serviceaccounts",
            "get nodes/proxy",
            "create persistentvolumes",
            "use podsecuritypolicies.policy",
            "create clusterrolebindings.rbac.authorization.k8s.io",
            "create customresourcedefinitions.apiextensions.k8s.io",
            "patch customresourcedefinitions.apiextensions.k8s.io others.example",
            "patch mutatingwebhookconfigurations.admissionregistration.k8s.io any",
        ] {
            assert!(!result.can(what, "a") && !result.can(what, "ops"), "{what}");
        }
        assert!(!result.manifest.to_yaml().contains('*'));
        assert!(
            result
                .report
                .withheld
                .iter()
                .any(|withheld| withheld.reason == Reason::ChangesNamespaces)
        );
        assert_eq!(result.codes(), [""; 0]);
    }
}

#[test]
fn a_crd_cannot_claim_a_built_in_kind() {
    let original = operator(EVERYTHING).replace(
        "group: toy.example, scope: Cluster, names: {plural: boxes}",
        "group: '', scope: Cluster, names: {plural: secrets}",
    );
    assert!(!narrowed(&original, &to(&["a"])).can("get secrets", "c"));
}

#[test]
fn narrowing_to_other_namespaces_moves_the_grants() {
    let original = operator(EVERYTHING);
    let first = narrowed(&original, &Options { allow_cluster_read: true, ..to(&["a", "b"]) })
        .manifest
        .to_yaml();
    assert_eq!(narrowed(&first, &to(&["c"])).manifest, narrowed(&original, &to(&["c"])).manifest);
}

#[test]
fn an_aggregated_role_is_not_filled_again() {
    let roles = format!(
        "---\n{{{RBAC}, kind: ClusterRole, metadata: {{name: all}}, aggregationRule: \
         {{clusterRoleSelectors: [matchLabels: {{in: all}}]}}}}
---\n{{{RBAC}, kind: ClusterRole, metadata: {{name: part, labels: {{in: all}}}}, rules: \
         [{WATCHES}]}}\n"
    );
    let result =
        narrowed(&(bare(CONTAINER) + &roles + &bound("ClusterRole", "all", "")), &to(&["a"]));
    assert_eq!(["a", "c"].map(|it| result.can("list toys.toy.example", it)), [true, false]);
}

#[test]
fn other_namespaces_keep_only_leader_election() {
    let rules =
        "{apiGroups: ['', coordination.k8s.io], resources: [leases, secrets], verbs: [get]}";
    let reader = bound("Role", "extension-apiserver-authentication-reader", "kube-system");
    let original = operator("")
        + &granted("lock", "kube-system", rules)
        + &reader
        + &bound("ClusterRole", "edit", "far");
    let result = narrowed(&original, &to(&["a"]));
    assert!(result.can("get leases.coordination.k8s.io", "kube-system"));
    assert!(result.can("get configmaps extension-apiserver-authentication", "kube-system"));
    assert!(!result.can("get secrets", "kube-system") && !result.can("get secrets", "far"));
}

#[test]
fn rights_in_its_own_namespace_stay_there_and_do_not_lead_out() {
    let own = granted(
        "own",
        "ops",
        "{apiGroups: [''], resources: [secrets, namespaces], verbs: [list, patch]}",
    );
    let result = narrowed(&(operator("") + &own), &to(&["a"]));
    assert_eq!(["ops", "a"].map(|it| result.can("list secrets", it)), [true, false]);
    assert!(!result.can("patch namespaces", "ops"));
}

#[test]
fn an_operator_installed_for_one_namespace_is_extended_without_its_lock() {
    let lock = granted(
        "lock",
        "ops",
        "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}",
    );
    let options = Options { allow_cluster_read: true, ..to(&["a"]) };
    let result = narrowed(&(bare(CONTAINER) + &granted("op", "ops", WATCHES) + &lock), &options);
    assert_eq!(
        ["ops", "a", "c"].map(|it| result.can("list toys.toy.example", it)),
        [true, true, false]
    );
    assert!(!result.can("list leases.coordination.k8s.io", "a"));
}

#[test]
fn cluster_reads_come_only_on_request_and_name_what_they_expose() {
    let original = operator("{apiGroups: [''], resources: [secrets, pods/exec], verbs: ['*']}");
    let result = narrowed(&original, &Options { allow_cluster_read: true, ..to(&["a"]) });
    assert_eq!(
        ["list secrets", "get pods/exec", "create secrets"].map(|it| result.can(it, "c")),
        [true, false, false]
    );
    assert_eq!(result.codes(), ["cluster_read"]);
    assert!(
        result.report.findings[0]
            .message
            .contains("secrets, toys.toy.example. That exposes every tenant's Secrets")
    );
}

#[test]
fn without_drops_resources_groups_and_parts() {
    let without = ["pods", "batch", "Ingresses.networking.k8s.io", "pulsar", "pdos"]
        .map(str::to_owned)
        .to_vec();
    let result = narrowed(&operator(EVERYTHING), &Options { without, ..to(&["a"]) });
    for what in [
        "create pods/exec",
        "get jobs.batch",
        "get ingresses.networking.k8s.io",
        "get roles.rbac.authorization.k8s.io",
    ] {
        assert!(!result.can(what, "a"), "{what}");
    }
    assert!(result.can("get ingresses.extensions", "a"));
    assert_eq!(result.codes(), ["nothing_to_drop"]);
    assert!(result.report.findings[0].message.contains("pdos"));
}

#[test]
fn a_binding_to_a_missing_role_is_moved_and_reported() {
    let result = narrowed(&(operator("") + &bound("ClusterRole", "unknown", "")), &to(&["a"]));
    let policy = Policy::read(&result.manifest).unwrap();
    let places: Vec<_> = policy
        .bindings
        .iter()
        .filter(|it| it.role.name == "unknown")
        .map(|it| it.scope.namespace())
        .collect();
    assert_eq!(places, [Some("ops"), Some("a")]);
    assert_eq!(result.codes(), ["missing_role"]);
}

#[test]
fn webhooks_keep_their_selector_and_gain_the_granted_namespaces() {
    let webhooks = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: \
                    MutatingWebhookConfiguration, metadata: {name: op},
  webhooks: [{name: w, rules: [{apiGroups: ['*'], resources: ['*']}],
    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, \
                    values: [a]}]}}]}";
    let result = narrowed(&(operator("") + webhooks), &to(&["a", "b"]));
    let selector = &result.manifest.objects.last().unwrap().value()["webhooks"][0]["namespaceSelector"]
        ["matchExpressions"];
    assert_eq!(
        [&selector[0]["values"], &selector[1]["values"]],
        [&json!(["a"]), &json!(["a", "b", "ops"])]
    );
    assert_eq!(result.codes(), ["webhook_not_scoped"]);
}

#[test]
fn a_manifest_that_shows_no_namespace_needs_one() {
    let manifest =
        Manifest::read(bare(CONTAINER).replace(", namespace: ops", "").as_bytes()).unwrap();
    assert!(
        narrow(manifest, &to(&["a"]))
            .unwrap_err()
            .to_string()
            .ends_with("Pass --operator-namespace.")
    );
}
