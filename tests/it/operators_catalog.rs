//! What Leasehold knows of Kubernetes without a cluster is what real clusters say.

use leasehold::domain::{
    manifest::{Catalog, KindScope, Manifest, items, text},
    rbac::{Policy, Rights, Rule},
};
use serde_json::{Value, json};

use crate::support::{Cluster, NEW, OLD, assert_has, manifests::objects, program::leasehold};

#[tokio::test]
async fn every_built_in_resource_has_the_scope_that_clusters_serve() {
    let catalog = Catalog::default();
    for version in [NEW, OLD] {
        let admin = Cluster::shared(version).await.admin();
        let served = admin.run("api-versions").await.ok();
        // Other tests add groups of their own.
        for api in served.lines().filter(|api| api.contains(".k8s.io/") || !api.contains('.')) {
            let (group, root) =
                api.split_once('/').map_or(("", "api"), |(group, _)| (group, "apis"));
            let listing: Value =
                serde_json::from_str(&admin.run(&format!("get --raw /{root}/{api}")).await.ok())
                    .unwrap();
            for resource in items(&listing["resources"]) {
                let name = text(&resource["name"]);
                let scope = if resource["namespaced"] == true {
                    KindScope::Namespaced
                } else {
                    KindScope::Cluster
                };
                assert_eq!(catalog.scope(group, name), Some(scope), "{name} in {api} on {version}");
                let Some((parent, subresource)) = name.split_once('/') else { continue };
                let mut known =
                    catalog.resources(group).filter(|it| it.1 == parent).flat_map(|it| it.2);
                assert!(known.any(|it| it == subresource), "{name} in {api} on {version}");
            }
        }
    }
}

#[tokio::test]
async fn the_built_in_roles_are_those_of_a_cluster() {
    let admin = Cluster::shared(NEW).await.admin();
    for (id, role) in Policy::read(&Manifest::default()).unwrap().roles {
        let live = admin.get(&format!("{} {} -n kube-system", id.kind(), id.name)).await;
        let rules: Vec<Rule> = serde_json::from_value(live["rules"].clone()).unwrap();
        let mut live = Rights::of(&rules);
        live.resources.retain(|right| Catalog::is_built_in(&right.group) || right.has_wildcard());
        let differing: Rights =
            live.resources.symmetric_difference(&role.rights.resources).cloned().collect();
        assert_eq!(differing.in_words(), "", "{id}");
        assert_eq!(live.urls, role.rights.urls, "{id}");
    }
}

#[tokio::test]
async fn kubectl_reads_the_same_values_before_and_after() {
    let texts = "y,N,on,OFF,null,~,0644,08,0x1F,0o7,0b1,1_000,1e3,1.,.5,1:30,2001-01-01,=,<<,.inf,a: b,#a, a,a\n\n,\t,\u{85},é,---";
    let data: serde_json::Map<_, _> =
        texts.split(',').map(|text| (text.to_owned(), json!(text))).collect();
    let plain = "[0644, 0x1F, 1_000, 1e3, 1.0, yes, n, Off, ~, 2001-01-01, 1:30, 12345678901234567890, inf, nan, 1.2.3]";
    let original = format!(
        "apiVersion: a.example/v1\nkind: A\nmetadata: {{name: a, namespace: a}}\nquoted: {}\nplain: {plain}\n",
        json!(data).to_string().replace('\u{85}', "\\N")
    );
    let narrowed = leasehold(&["narrow", "-", "--namespace", "b"], &original).await;
    assert_has(&narrowed.stderr, "nothing_granted");
    let narrowed = narrowed.stdout;
    let admin = Cluster::shared(NEW).await.admin();
    let read = async |text| {
        objects(&admin.run_with(&["label", "--local", "-f-", "-ojson", "a=b"], text).await.ok())
    };
    assert_eq!(read(&narrowed).await, read(&original).await);
}
