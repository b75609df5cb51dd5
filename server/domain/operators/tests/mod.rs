//! A small operator, to which each test adds what it is about.

mod rights;
mod watch;

use super::*;
use crate::domain::rbac::{Holder, Right};

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";
const WATCHES: &str = "{apiGroups: [toy.example], resources: [toys], verbs: [list, watch]}";
const CONTAINER: &str = "image: toy, env: [{name: WATCH_NAMESPACE, value: ''}]";

/// The operator without its RBAC. `container` holds fields of its one container.
fn bare(container: &str) -> String {
    let crd = |plural: &str, scope: &str| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: \
             {{name: {plural}.toy.example}},
  spec: {{group: toy.example, scope: {scope}, names: {{plural: {plural}}}}}}}\n---\n"
        )
    };
    let pod = format!("{{serviceAccountName: op, containers: [{{name: manager, {container}}}]}}");
    crd("toys", "Namespaced")
        + &crd("boxes", "Cluster")
        + "{apiVersion: apps/v1, kind: Deployment, metadata: {name: op, namespace: ops}, "
        + &format!("spec: {{template: {{spec: {pod}}}}}}}\n")
}

/// A ClusterRole and its binding, or with a namespace a Role and its binding.
fn granted(name: &str, namespace: &str, rules: &str) -> String {
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    format!(
        "---\n{{{RBAC}, kind: {kind}, metadata: {{name: {name}, namespace: '{namespace}'}}, \
         rules: [{rules}]}}\n"
    ) + &bound(kind, name, namespace)
}

fn bound(kind: &str, role: &str, namespace: &str) -> String {
    let binding = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let home = if namespace == "ops" { "" } else { "ops" };
    format!(
        "---\n{{{RBAC}, kind: {binding}, metadata: {{name: '{role}', namespace: '{namespace}'}},
  roleRef: {{kind: {kind}, name: '{role}'}}, subjects: [{{kind: ServiceAccount, name: op, \
         namespace: '{home}'}}]}}\n"
    )
}

fn operator(rules: &str) -> String {
    bare(CONTAINER) + &granted("op", "", &format!("{WATCHES}, {rules}"))
}

fn to(namespaces: &[&str]) -> Options {
    Options {
        namespaces: namespaces.iter().map(|name| name.parse().unwrap()).collect(),
        ..Options::default()
    }
}

/// Also checks that narrowing the result changes nothing.
fn narrowed(text: &str, options: &Options) -> Narrowed {
    let once = narrow(Manifest::read(text.as_bytes()).unwrap(), options).unwrap();
    let twice =
        narrow(Manifest::read(once.manifest.to_yaml().as_bytes()).unwrap(), options).unwrap();
    assert_eq!(twice.manifest.to_yaml(), once.manifest.to_yaml());
    once
}

impl Narrowed {
    /// `what` reads like `patch deployments.apps` or `get secrets name`. An empty namespace asks
    /// cluster-wide.
    fn can(&self, what: &str, namespace: &str) -> bool {
        let words: Vec<&str> = what.split(' ').collect();
        let (resource, group) = words[1].split_once('.').unwrap_or((words[1], ""));
        let right = Right {
            name: words.get(2).map(|name| (*name).into()),
            ..Right::new(group, resource, words[0])
        };
        let policy = Policy::read(&self.manifest).unwrap();
        let holdings =
            policy.holdings_of(&Holder::Account { namespace: "ops".into(), name: "op".into() });
        let mut there = holdings.iter().filter(|it| {
            it.namespaces.is_empty() || it.namespaces.iter().any(|it| it == namespace)
        });
        there.any(|holding| policy.rights(&holding.roles).allows(&right))
    }

    fn codes(&self) -> Vec<String> {
        self.report.findings.iter().map(|finding| finding.code.to_string()).collect()
    }
}
