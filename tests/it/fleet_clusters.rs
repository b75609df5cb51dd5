//! Several clusters: their overview, who may use them, credentials on the server, and removing one.

use leasehold::{domain::yaml, sandbox::scratch_dir};
use serde_json::json;

use crate::support::{
    Cluster, NEW, OLD, Pages, Site, TestApp, assert_has, assert_includes, at, eventually,
};

#[tokio::test]
async fn the_fleet_shows_each_cluster_and_admins_say_who_may_use_it() {
    let ((site, _), old) = tokio::join!(Site::start(), Cluster::shared(OLD));
    let admin = &site.app.admin;
    admin
        .post(
            "/clusters",
            json!({"name": "old", "kubeconfig": old.account, "tenants": ["payments"]}),
        )
        .await
        .ok();
    site.alice.ask_namespace(json!({"cluster": "old"})).await.refused_at(
        422,
        "cluster",
        "not open to the tenant search",
    );
    let theirs = site.bob.ask_namespace(json!({"cluster": "old", "tenant": "payments"})).await.ok();
    site.app.grant(&theirs).await;
    site.namespace("one").await;
    site.namespace("two").await;

    admin.sees("/fleet", json!({"items": [{"namespaces": 2}, {"namespaces": 1}]})).await;
    let form = Pages::of(&site.app.url, "alice").await.get("/requests/new").await;
    assert_eq!(form.attributes("[name=cluster] option", "value"), ["main"]);
    let fleet = admin.items("/fleet").await;
    for (entry, name, native, count) in [(&fleet[0], "main", true, 2), (&fleet[1], "old", false, 1)]
    {
        let cluster =
            json!({"name": name, "unreachable": null, "capabilities": {"native_policies": native}});
        assert_includes(entry, json!({"cluster": cluster, "namespaces": count, "out_of_sync": 0}));
        let cpu = entry["resources"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["resource"] == "requests.cpu")
            .unwrap();
        assert_includes(cpu, json!({"promised": count.to_string(), "used": "0"}));
    }
    let page = Pages::of(&site.app.url, "admin").await.get("/clusters").await;
    assert_has(page.texts("#cluster-old").concat(), "payments");
}

#[tokio::test]
async fn capacity_is_what_schedulable_nodes_give() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::start(NEW));
    for (name, cordoned) in [("a", false), ("b", false), ("c", true)] {
        let status = json!({"capacity": {"cpu": "4"}, "allocatable": {"cpu": "400m"}});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": {"unschedulable": cordoned}, "status": status});
        cluster.admin().create(node).await;
    }
    let (site, mut cluster) = (app.with_tenants(&cluster).await, cluster);
    site.namespace("big").await;
    let admin = &site.app.admin;
    admin.until("/fleet", |fleet| fleet.to_string().contains(r#""capacity":"800m""#)).await;
    assert_has(
        Pages::of(&site.app.url, "admin").await.get("/clusters").await.text,
        "over capacity",
    );

    // A cluster that is gone for good is removed only by force.
    cluster.plane.stop_api_server();
    admin.delete("/clusters/main").await.refused(409, "cannot be taken out");
    admin.delete("/clusters/main?force=yes").await.refused_at(422, "force", "true or false");
    admin.delete("/clusters/main?force=true").await.ok();
    assert_eq!(admin.items("/fleet").await.len(), 0);
}

#[tokio::test]
async fn removing_a_cluster_takes_out_its_webhooks_and_leaves_its_namespaces() {
    let (site, cluster) = Site::guarded(OLD).await;
    let (name, root, admin) = (site.namespace("left").await, cluster.admin(), &site.app.admin);
    let id = admin.get("/clusters/main").await.ok()["id"].take();
    let hooks = format!(
        "get validatingwebhookconfigurations -o name -l leasehold.dev/guarded-by={}",
        id.as_str().unwrap()
    );
    eventually("the webhook is there", async || {
        (!root.run(&hooks).await.ok().is_empty()).then_some(()).ok_or(String::new())
    })
    .await;
    let pending = site.alice.ask("quota", &name, json!({"quota": {"pods": 7}})).await.ok();

    let pages = Pages::of(&site.app.url, "admin").await;
    assert_has(pages.post("/clusters/main/remove", "name=other").await.text, "Type main.");
    assert_eq!(pages.post("/clusters/main/remove", "name=main").await.status, 303);
    assert_eq!(root.run(&hooks).await.ok(), "");
    assert_eq!(root.get(&format!("namespace {name}")).await["status"]["phase"], "Active");
    assert!(cluster.user("alice", &[]).can(&format!("create pods -n {name}")).await);
    site.alice.get(&at(&name)).await.refused(404, "no such namespace");
    assert_eq!(site.alice.reread(&pending).await["state"], "withdrawn");
    assert_eq!(pages.get(&format!("/requests/{}", pending["id"])).await.status, 200);

    admin.post("/clusters", json!({"name": "main", "kubeconfig": cluster.account})).await.ok();
    site.namespace("again").await;
}

#[tokio::test]
async fn plugins_and_token_files_work_from_the_servers_own_kubeconfig() {
    let (cluster, dir) = (Cluster::shared(NEW).await, scratch_dir("kubeconfig").unwrap());
    let mut config = yaml::read(&cluster.account).unwrap().remove(0);
    let token = config["users"][0]["user"]["token"].as_str().unwrap().to_owned();
    let (file, plugin, token_file) = (dir.join("config"), dir.join("plugin"), dir.join("token"));
    let api = "client.authentication.k8s.io/v1";
    let reply = json!({"apiVersion": api, "kind": "ExecCredential", "status": {"token": token}});
    std::fs::write(&plugin, format!("echo '{reply}'\n")).unwrap();

    std::fs::write(&token_file, &token).unwrap();
    let exec = json!({"apiVersion": api, "command": "/bin/sh", "args": [plugin], "interactiveMode": "Never"});
    config["users"] = json!([{"name": "main", "user": {"exec": exec}}, {"name": "file", "user": {"tokenFile": token_file}}]);
    config["contexts"] = ["main", "file"]
        .map(|name| json!({"name": name, "context": {"cluster": "cluster", "user": name}}))
        .into();
    std::fs::write(&file, config.to_string()).unwrap();

    let mut site = TestApp::start().await.with_tenants(cluster).await;
    let admin = site.app.admin.clone();
    admin.patch("/clusters/main", json!({"context": "main"})).await.refused_at(
        422,
        "context",
        "LEASEHOLD_KUBECONFIG",
    );
    site.app.kill();
    site.app.set("LEASEHOLD_KUBECONFIG", file.to_str().unwrap());
    site.app.resume().await;
    admin
        .patch("/clusters/main", json!({"context": "other"}))
        .await
        .refused_at(422, "context", "other");
    for context in ["main", "file"] {
        admin.patch("/clusters/main", json!({"context": context})).await.ok();
        site.namespace(context).await;
    }
    assert!(!site.app.log().contains(&token));
}
