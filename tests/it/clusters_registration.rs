//! Registering a cluster from a pasted kubeconfig, and keeping its credential secret.

use leasehold::{domain::yaml, sandbox::free_port};
use serde_json::{Value, json};

use crate::support::{Cluster, NEW, OLD, Site, TestApp, assert_includes, at, subject, unique};

fn account(cluster: &Cluster) -> Value {
    yaml::read(&cluster.account).unwrap().remove(0)
}

#[tokio::test]
async fn a_kubeconfig_that_cannot_serve_is_refused_with_the_reason_and_the_way_out() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let register = async |text: &str| {
        app.admin.post("/clusters", json!({"name": "main", "kubeconfig": text})).await
    };
    let with = |pointer: &str, value: Value| {
        let mut config = account(cluster);
        *config.pointer_mut(pointer).unwrap() = value;
        config.to_string()
    };
    let (user, manifest) = (|entry| with("/users/0/user", entry), "leasehold cluster manifest");
    let nobody = format!("https://127.0.0.1:{}", free_port().unwrap());

    for (text, reason, way_out) in [
        (user(json!({"exec": {"command": "aws"}})), "would run a program", manifest),
        (user(json!({"auth-provider": {"name": "oidc"}})), "`auth-provider`", manifest),
        (user(json!({"tokenFile": "token.txt"})), "file path", "--flatten"),
        (user(json!({"token": "REDACTED"})), "is hidden", "--raw"),
        (user(json!({"token": "mistyped"})), "does not accept this credential", "expired"),
        (
            cluster.plane.kubeconfig_for("weak", &[]).unwrap(),
            "This account cannot get namespaces",
            manifest,
        ),
        (with("/clusters/0/cluster/server", nobody.into()), "cannot be reached", "refused"),
        ("hello".into(), "not one kubeconfig", manifest),
    ] {
        let reply = register(&text).await;
        assert!(reply.text.contains(way_out), "{}", reply.text);
        reply.refused_at(422, "kubeconfig", reason);
    }
    assert!(app.admin.items("/clusters").await.is_empty());

    register(&format!("\u{feff}{}", cluster.account.replace('\n', "\r\n"))).await.ok();
    register(&cluster.account).await.refused_at(409, "name", "is taken");
}

#[tokio::test]
async fn capabilities_come_from_asking_the_cluster() {
    let (app, new, old) =
        tokio::join!(TestApp::start(), Cluster::shared(NEW), Cluster::shared(OLD));
    for (name, cluster, has) in [("new", new, true), ("old", old, false)] {
        let registered = app
            .admin
            .post("/clusters", json!({"name": name, "kubeconfig": cluster.account}))
            .await
            .ok();
        let capabilities = json!({"pod_security": has, "native_policies": has, "name_labels": has});
        assert_includes(&registered["capabilities"], capabilities);
    }

    // A NetworkPolicy needs the label that the old cluster does not set.
    let ingress = unique("ingress");
    old.admin().run(&format!("create namespace {ingress}")).await.ok();
    app.admin.patch("/clusters/old", json!({"platform_namespaces": [ingress]})).await.ok();
    let labelled = json!({"metadata": {"labels": {"kubernetes.io/metadata.name": ingress}}});
    old.admin().sees(&format!("namespace {ingress}"), labelled).await;
}

#[tokio::test]
async fn the_credential_is_in_no_table_reply_or_log() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace("secret").await);
    let mut seen = admin
        .patch("/clusters/main", json!({"kubeconfig": cluster.account}))
        .await
        .ok()
        .to_string();
    seen += &admin
        .patch("/clusters/main", json!({"kubeconfig": cluster.account.clone() + "  x: ["}))
        .await
        .text;
    seen += &admin.patch("/clusters/main", json!({"kubeconfig": account(cluster)})).await.text;
    for path in [
        "/clusters",
        "/clusters/main",
        "/audit",
        "/me/kubeconfig",
        &format!("{}/kubeconfig", at(&name)),
    ] {
        seen += &admin.get(path).await.ok().to_string();
    }
    site.change("quota", &name, json!({"quota": {"pods": 3}})).await;
    seen += &(site.app.dump().await + &site.app.log());

    let config = account(cluster);
    let signature =
        config["users"][0]["user"]["token"].as_str().unwrap().rsplit('.').next().unwrap();
    assert!(!seen.contains(signature) && !seen.contains(&hex::encode(signature)));
}

#[tokio::test]
async fn names_in_bindings_carry_the_clusters_prefixes() {
    let (site, cluster) = Site::start().await;
    let admin = &site.app.admin;
    admin.patch("/clusters/main", json!({"user_prefix": "system:"})).await.refused_at(
        422,
        "user_prefix",
        "reserved",
    );
    admin
        .patch("/clusters/main", json!({"user_prefix": "oidc:", "group_prefix": "idp#"}))
        .await
        .ok();
    let name = site.namespace("prefixed").await;
    site.change(
        "access",
        &name,
        json!({"subject": {"kind": "Group", "name": "sre"}, "role": "view"}),
    )
    .await;
    site.change("access", &name, json!({"subject": subject("bob"), "role": "view"})).await;

    let list = format!("list pods -n {name}");
    for (user, group, can) in [
        ("oidc:alice", "none", true),
        ("alice", "none", false),
        ("oidc:bob", "none", true),
        ("erin", "idp#sre", true),
        ("erin", "sre", false),
    ] {
        assert_eq!(cluster.user(user, &[group]).can(&list).await, can, "{user} in {group}");
    }
}
