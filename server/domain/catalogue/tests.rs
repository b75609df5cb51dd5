//! What an upload becomes, and how it is filled in for a cluster.

use super::*;
use crate::domain::operators::Options;

const MANIFEST: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: op}}
---
{apiVersion: v1, kind: Secret, metadata: {name: licence}, stringData: {key: hunter2}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: op, labels: {rbac.authorization.k8s.io/aggregate-to-edit: 'true'}}
rules: [{apiGroups: [''], resources: [secrets, namespaces], verbs: [list, watch, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: op}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op}
subjects: [{kind: ServiceAccount, name: op, namespace: default}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: wipe, annotations: {helm.sh/hook: pre-delete}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: op}
spec: {template: {spec: {serviceAccountName: op, containers: [{name: op, env: [{name: WATCH_NAMESPACES, value: ''}]}]}}}
";

fn prepared(text: &str) -> crate::error::Result<Prepared> {
    prepare(&"greeter".parse().unwrap(), text, Options::default())
}

#[test]
fn an_upload_is_made_safe_to_install_and_to_show() {
    let Prepared { about, analysis, template } = prepared(MANIFEST).unwrap();
    assert_eq!((about.offer.home(), about.offer.bindings[0].role.as_str()), ("greeter", "op-namespaced"));
    let [stored, shown] = [serde_json::json!(template).to_string(), serde_json::json!(analysis).to_string()];
    assert!(stored.contains("hunter2") && !shown.contains("hunter2"));
    assert!(!stored.contains("aggregate-to") && !stored.contains("wipe"));
    let changes = analysis.before.changes_to(&analysis.after);
    assert!(changes[0].ends_with("loses patch on namespaces."), "{changes:?}");
    assert!(changes[1].ends_with("keeps list, patch, watch on secrets only in the granted namespaces."), "{changes:?}");
}

#[test]
fn the_watch_list_follows_the_grants_and_is_never_empty() {
    for (granted, watched) in [(vec![], "greeter"), (vec!["a".into(), "b".into()], "a,b,greeter")] {
        let Prepared { about, template, .. } = prepared(MANIFEST).unwrap();
        let installed =
            Installed { version: 1, rbac_only: false, kubernetes: "1.34".into(), takes_over: [].into(), about };
        let mut objects = template.for_cluster(&installed, &granted).unwrap();
        objects.retain(|(_, names_them)| *names_them);
        assert_eq!(objects[0].0["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"], watched);
    }
    assert_eq!(template::watch_value(&format!("--namespace={GRANTED}"), &[], "own"), "--namespace=own");
}

#[test]
fn an_upload_cannot_replace_a_built_in_role_or_live_in_a_system_namespace() {
    let refusal = |text: String| prepared(&text).err().unwrap().to_string();
    let view = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: view}}";
    assert!(refusal(format!("{MANIFEST}{view}")).contains("would replace one of Kubernetes'"));
    assert!(
        refusal(MANIFEST.replace("{name: op}}", "{name: op, namespace: kube-system}}"))
            .contains("a namespace of its own")
    );
}
