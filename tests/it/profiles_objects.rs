//! A profile's objects and grants, on real clusters.

use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Site, assert_has,
    shortcuts::{ABSENT, assert_includes, at, subject},
    unique,
};

fn object(kind: &str, name: &str, mut rest: Value) -> Value {
    json_patch::merge(&mut rest, &json!({"kind": kind, "metadata": {"name": name}}));
    rest.as_object_mut().unwrap().entry("apiVersion").or_insert("v1".into());
    rest
}

fn facts(version: &str) -> Value {
    let data = json!({"where": "${leasehold.tenant}/${leasehold.namespace}@${leasehold.cluster} ${HOME}", "v": version});
    object("ConfigMap", "facts", json!({"data": data}))
}

fn agent(more: Value) -> Value {
    let mut container = json!({"name": "agent", "image": "registry.example.com/agent:1"});
    json_patch::merge(&mut container, &more);
    object("PodTemplate", "agent", json!({"template": {"spec": {"containers": [container]}}}))
}

fn widgets(group: &str) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

async fn objects_are_kept_and_removed(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let (admin, alice) = (cluster.admin(), cluster.user("alice", &[]));
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let objects = json!([
        facts("1"),
        agent(json!({"args": ["-v"], "livenessProbe": {"exec": {"command": ["true"]}}})),
        object("PersistentVolumeClaim", "cache", claim),
        object("ServiceAccount", "default", json!({"imagePullSecrets": [{"name": "registry"}]})),
        object(
            "Role",
            "reader",
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "rules": rules})
        ),
    ]);
    let grants = json!([{"subject": "serviceaccount:argocd:deployer", "role": "edit"}]);
    site.profile("given", json!({"objects": objects, "grants": grants})).await;
    let request = site.alice.ask_namespace(json!({"profile": "given"})).await.ok();
    assert_has(&request["details"], "The ConfigMap facts is added.");
    let name = site.app.grant(&request).await["namespace"].as_str().unwrap().to_owned();
    let config_map = format!("-n {name} configmap facts");
    let filled = json!({"data": {"where": format!("search/{name}@main ${{HOME}}"), "v": "1"}});
    assert_includes(&admin.get(&config_map).await, filled.clone());
    let account = format!("-n {name} serviceaccount default");
    assert_includes(
        &admin.get(&account).await,
        json!({"imagePullSecrets": [{"name": "registry"}]}),
    );
    let as_argo =
        format!("create deployments -n {name} --as system:serviceaccount:argocd:deployer");
    admin.gains(&as_argo).await;
    site.alice
        .finds(
            &format!("/access?namespace={name}"),
            json!({"subject": "deployer", "origin": "profile"}),
        )
        .await;

    let edit = r#"-p {"data":{"v":"mine"}}"#;
    let refusal = "comes with the namespace's profile";
    alice.run(&format!("patch {config_map} {edit}")).await.refused(refusal);
    alice.run(&format!("delete {config_map}")).await.refused(refusal);
    alice.run(&format!("label {config_map} leasehold.dev/provided-")).await.refused(refusal);
    alice.run(&format!("-n {name} create configmap own")).await.ok();
    admin.run(&format!("patch {config_map} {edit}")).await.ok();
    admin.sees(&config_map, filled.clone()).await;
    admin.run(&format!("delete {config_map}")).await.ok();
    admin.sees(&config_map, filled).await;
    site.alice
        .finds(
            &format!("{}/drift", at(&name)),
            json!({"object": "ConfigMap/facts", "deleted": true}),
        )
        .await;

    site.profile("given", json!({"objects": [agent(json!({})), facts("2")]})).await;
    assert_eq!(admin.get(&config_map).await["data"]["v"], "1");
    site.change("rollout", &name, json!({})).await;
    assert_eq!(admin.get(&config_map).await["data"]["v"], "2");
    assert_eq!(admin.get(&format!("-n {name} role reader")).await, Value::Null);
    assert_includes(&admin.get(&account).await, json!({"imagePullSecrets": ABSENT}));
    let container = json!({"name": "agent", "args": ABSENT, "livenessProbe": ABSENT});
    let template = admin.get(&format!("-n {name} podtemplate agent")).await;
    assert_includes(&template["template"]["spec"]["containers"][0], container);
    let kept = admin.get(&format!("-n {name} pvc cache")).await;
    assert_includes(&kept, json!({"metadata": {"name": "cache", "labels": ABSENT}}));
    admin.loses(&as_argo).await;
    let provided =
        json!([{"kind": "ConfigMap", "name": "facts", "problem": null}, {"kind": "PodTemplate"}]);
    assert_includes(&site.alice.get(&at(&name)).await.ok(), json!({"provided": provided}));

    gaps_hold_up_nothing_else(&site, cluster, &name).await;
}

async fn gaps_hold_up_nothing_else(site: &Site, cluster: &Cluster, name: &str) {
    let admin = cluster.admin();
    let group = format!("{}.example.com", unique("later"));
    let widget =
        object("Widget", "one", json!({"apiVersion": format!("{group}/v1"), "spec": {"size": 1}}));
    let in_the_way = object("ConfigMap", "own", json!({"data": {"by": "profile"}}));
    let spec = json!({"objects": [widget, in_the_way, facts("3")]});
    let saved = site.app.admin.put("/profiles/given", spec).await.ok();
    assert_has(&saved["warnings"], "does not serve Widget");
    let rollout = site.alice.ask("rollout", name, json!({})).await.ok();
    assert_has(&rollout["warnings"], "main does not serve Widget");
    site.app.admin.approve(&rollout).await.ok();
    let failed = site.alice.wait_for(&rollout, "failed").await;
    assert_has(&failed["error"], "Widget one: The cluster does not serve Widget");
    assert_has(&failed["error"], "ConfigMap own: The namespace already has one of this name");
    assert_eq!(admin.get(&format!("-n {name} configmap facts")).await["data"]["v"], "3");
    assert_includes(&admin.get(&format!("-n {name} configmap own")).await, json!({"data": ABSENT}));

    let grant =
        site.change("access", name, json!({"subject": subject("bob"), "role": "view"})).await;
    let bob = cluster.user("bob", &[]);
    bob.gains(&format!("list pods -n {name}")).await;
    site.alice.delete(&format!("{}/grants/{}", at(name), grant["id"])).await.ok();
    bob.loses(&format!("list pods -n {name}")).await;

    admin.run(&format!("-n {name} delete configmap own")).await.ok();
    admin.apply(&widgets(&group).to_string()).await.ok();
    site.alice.wait_for(&rollout, "applied").await;
    admin.sees(&format!("-n {name} widgets.{group} one"), json!({"spec": {"size": 1}})).await;
    admin.run(&format!("delete crd widgets.{group} --wait=false")).await.ok();
}

#[tokio::test]
async fn objects_are_kept_and_removed_on_the_newest_cluster() {
    Box::pin(objects_are_kept_and_removed(NEW)).await;
}

#[tokio::test]
async fn objects_are_kept_and_removed_on_the_oldest_cluster() {
    Box::pin(objects_are_kept_and_removed(OLD)).await;
}

#[tokio::test]
async fn saving_refuses_what_no_namespace_could_take() {
    for version in [NEW, OLD] {
        let (site, _) = Site::on(version).await;
        let with = |object: Value| json!({"objects": [facts("1"), object]});
        let flow = json!({"apiVersion": "certificates.k8s.io/v1beta1"});
        for (spec, field, reason) in [
            (with(object("Secret", "a", json!({}))), "objects.1", "name it in copies"),
            (with(object("ConfigMap", "a", json!({"date": {}}))), "objects.1", "date"),
            (with(object("ConfigMap", "Upper", json!({}))), "objects.1", "metadata.name"),
            (with(object("CertificateSigningRequest", "a", flow)), "objects.1", "cluster-scoped"),
            (with(facts("2")), "objects.1", "twice"),
            (json!({"objects": vec![facts("1"); 51]}), "objects", "at most 50"),
            (
                json!({"grants": [{"subject": "bob", "role": "cluster-admin"}]}),
                "grants.0",
                "not offered",
            ),
            (json!({"tenants": ["serch"]}), "tenants", "no tenant named serch"),
            (
                json!({"egress": {"cidrs": ["10.0.0.1/8"]}}),
                "egress.cidrs.0",
                "Did you mean 10.0.0.0/8",
            ),
            (json!({"ephemeral": {"max": "91d"}}), "ephemeral.max", "at most 90d"),
        ] {
            site.app.admin.put("/profiles/bad", spec).await.refused_at(422, field, reason);
        }
    }
}

#[tokio::test]
async fn a_profile_with_privileges_takes_an_admin_unless_it_names_the_tenant() {
    let (site, _) = Site::start().await;
    let admin = &site.app.admin;
    admin.put("/workflows/free", json!({"stages": []})).await.ok();
    let grants = json!([{"subject": "group:sre", "role": "view"}]);
    site.profile("anyones", json!({"grants": grants})).await;
    site.profile("bobs", json!({"grants": grants, "tenants": ["payments"]})).await;

    let taking = site.alice.ask_namespace(json!({"profile": "anyones"})).await.ok();
    assert_eq!(taking["state"], "pending");
    assert_has(&taking["warnings"], "names no tenants, and brings the role view for group sre");
    site.alice.ask_namespace(json!({"profile": "bobs"})).await.refused_at(
        422,
        "profile",
        "not for the tenant search",
    );
    let named = site.bob.ask_namespace(json!({"profile": "bobs", "tenant": "payments"})).await.ok();
    site.bob.wait_for(&named, "applied").await;

    let plain = site.alice.ask_namespace(json!({})).await.ok();
    let name = plain["namespace"].as_str().unwrap();
    site.alice
        .ask("rollout", name, json!({"profile": "bobs"}))
        .await
        .refused(422, "not for the tenant search");
    assert_eq!(
        site.alice.ask("rollout", name, json!({"profile": "anyones"})).await.ok()["state"],
        "pending"
    );
    let to_search = json!({"tenant": "payments", "to": "search"});
    let transfer = async || {
        admin.ask("transfer", named["namespace"].as_str().unwrap(), to_search.clone()).await
    };
    transfer().await.refused(422, "not for the tenant search");
    site.profile("bobs", json!({"tenants": ["payments", "search"]})).await;
    assert_has(
        &transfer().await.ok()["warnings"],
        "An earlier revision of the profile bobs brings",
    );

    let robot = format!("serviceaccount:{name}:deployer");
    site.profile("deployed", json!({"grants": [{"subject": robot, "role": "edit"}]})).await;
    let moving = admin.ask("transfer", name, json!({"to": "payments"})).await;
    moving.refused(409, "The profile deployed gives a role to an account in");
}
