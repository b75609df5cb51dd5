//! kubectl, Helm and the browser through the gateway, on the oldest and the newest cluster.

use std::process::Stdio;

use leasehold::sandbox::install;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::support::{
    Browser, Cluster, NEW, OLD, Pages, Site, assert_has, assert_includes, at,
    cluster::Kubectl,
    eventually,
    gateway::{Kube, LISTEN, places},
    oidc::IdentityProvider,
    program::{LEASEHOLD, run},
    terminal::Terminal,
    unique,
};

async fn named(site: &Site, name: &str) {
    site.app
        .grant(&site.alice.ask("namespace", name, json!({"profile": "small"})).await.ok())
        .await;
}

async fn kubectl_just_works(version: &str) {
    let (site, cluster) = Site::with_gateway(version).await;
    let first = unique("team");
    let second = format!("{first}-b");
    named(&site, &first).await;
    named(&site, &second).await;
    let others =
        site.app.grant(&site.bob.ask_namespace(json!({"tenant": "payments"})).await.ok()).await;
    let others = others["namespace"].as_str().unwrap();
    for namespace in [&first, &second, others] {
        for name in ["a", "b", "c"] {
            let metadata = json!({"name": name, "namespace": namespace, "labels": {"of": first}});
            cluster
                .admin()
                .create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
                .await;
        }
    }
    let mut expected = places(&cluster.admin().get(&format!("configmaps -A -l of={first}")).await);
    expected.retain(|place| !place.starts_with(others));

    let terminal = Terminal::of(&site.app.url, "alice").await;
    for client in [NEW, OLD] {
        let alice = terminal.kubectl(Cluster::shared(client).await.plane.kubectl()).await;
        alice.gains(&format!("list pods -n {second}")).await;
        assert_eq!(
            alice.run("get ns -o name").await.ok(),
            format!("namespace/{first}\nnamespace/{second}\n")
        );
        assert_has(alice.run("get ns --chunk-size 1").await.ok(), &format!("{second}   Active"));
        assert_eq!(
            places(&alice.get(&format!("configmaps -A -l of={first} --chunk-size 2")).await),
            expected
        );
        assert_eq!(
            alice.run(&format!("get configmaps -A -l of={first}")).await.ok().lines().count(),
            7
        );
        alice.run(&format!("-n {first} create secret generic from-{client}")).await.ok();
        assert!(!alice.can(&format!("list secrets -n {others}")).await);
        assert!(!alice.can("list pods -A").await);
        alice
            .run("create namespace wished")
            .await
            .refused("leasehold request namespace wished --cluster main");
        alice.run("get nodes").await.refused("cannot list resource \"nodes\"");
    }
    assert_eq!(site.alice.items("/tokens").await.len(), 3, "the plugin keeps its credential");

    let alice = terminal.kubectl(cluster.plane.kubectl()).await;
    watches_show_a_new_namespace(&site, &alice).await;
    helm_installs(&alice, &first).await;
    alice.run("get priorityclasses").await.refused("Forbidden");
    site.app
        .admin
        .patch("/clusters/main", json!({"gateway_lists": ["priorityclasses"]}))
        .await
        .ok();
    alice.gains("list priorityclasses").await;
    assert_has(alice.run("get priorityclasses").await.ok(), "system-node-critical");
    alice.run("get storageclasses").await.refused("Forbidden");

    let newest = terminal.kubectl(Cluster::shared(NEW).await.plane.kubectl()).await;
    let refused = newest.run(&format!("-n {first} get podtemplates")).await;
    let denial =
        site.alice.finds(&format!("/denials?namespace={first}"), json!({"kind": "rbac"})).await;
    assert_eq!(denial["remedy"]["kind"], "permission");
    refused.refused(&format!(
        "Warning: Leasehold explains this, and how to mend it: {}/denials/{}",
        site.app.url, denial["id"]
    ));
    let logged = eventually("the API server has logged it", async || {
        let lines = cluster.audit_log(&format!("/namespaces/{first}/podtemplates"));
        serde_json::from_str::<Value>(&lines).map_err(|_| lines)
    })
    .await;
    assert!(logged["impersonatedUser"]["username"].as_str().unwrap().ends_with(":alice"));
    let receipt = site.app.admin.post("/clusters/main/audit", logged).await.ok();
    assert_includes(&receipt, json!({"counted": 0, "repeated": 1}));

    alice.run("get podtemplates -A").await.refused("podtemplates is forbidden");
    let of_a_part = eventually("the API server has logged each part", async || {
        let line = cluster.audit_log(&format!("/namespaces/{second}/podtemplates"));
        serde_json::from_str::<Value>(&line).map_err(|_| line)
    })
    .await;
    let receipt = site.app.admin.post("/clusters/main/audit", of_a_part).await.ok();
    assert_includes(&receipt, json!({"events": 1, "counted": 0, "repeated": 0}));

    terminal.run("logout").await.ok();
    alice.run("get ns").await.refused("leasehold login");
}

async fn watches_show_a_new_namespace(site: &Site, alice: &Kubectl) {
    let mut watches = Vec::new();
    for line in ["get namespaces --watch", "get resourcequotas -A --watch"] {
        let mut child =
            alice.command().args(line.split(' ')).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_has(lines.next_line().await.unwrap().unwrap(), "NAME");
        watches.push((child, lines));
    }
    let later = site.namespace("later").await;
    for (_child, mut lines) in watches {
        while !lines.next_line().await.unwrap().expect("the watch goes on").contains(&later) {}
    }
}

async fn helm_installs(alice: &Kubectl, namespace: &str) {
    let chart = alice.home.join("chart");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
        .unwrap();
    std::fs::write(
        chart.join("templates/one.yaml"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}",
    )
    .unwrap();
    let program = install(&["kubernetes-helm"]).await.unwrap().bin("helm");
    let helm = Kubectl { program, ..alice.clone() };
    let install = format!("install app {} -n {namespace} --create-namespace", chart.display());
    helm.run(&install).await.ok();
    assert_eq!(helm.run("list -A --short").await.ok(), "app\n");
}

#[tokio::test]
async fn kubectl_just_works_on_the_newest_cluster() {
    Box::pin(kubectl_just_works(NEW)).await;
}

#[tokio::test]
async fn kubectl_just_works_on_the_oldest_cluster() {
    Box::pin(kubectl_just_works(OLD)).await;
}

#[tokio::test]
async fn the_dashboard_and_an_automation_account_get_a_kubeconfig_too() {
    let (site, cluster) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    let pages = Pages::of(&site.app.url, "alice").await;
    let fields = pages.hidden_inputs(&at(&name), "#credential").await;
    let page = pages.post("/clusters/main/credentials", &fields).await;
    let alice = cluster.with_kubeconfig(&page.texts("#kubeconfig")[0]);
    alice.gains("list pods").await;

    let ci = site.alice.automation("search", &site.app.url).await;
    site.change("access", &name, json!({"subject": "ci+search", "role": "view"})).await;
    let mut terminal = Terminal::new();
    terminal.variables =
        vec![("LEASEHOLD_URL", site.app.url.clone()), ("LEASEHOLD_TOKEN", ci.token)];
    let mut kubectl = terminal.kubectl(cluster.plane.kubectl()).await.command();
    let listed = run(kubectl.envs(terminal.variables).args(["get", "ns", "-o", "name"]), "").await;
    assert_eq!(listed.ok(), format!("namespace/{name}\n"));
}

#[tokio::test]
async fn single_sign_on_logs_the_command_line_in_through_the_browser() {
    let mut provider = IdentityProvider::new();
    let (browser, (), cluster) =
        tokio::join!(Browser::open(), provider.start(true), Cluster::shared(NEW));
    let app = provider.app(&[LISTEN]).await;
    app.admin
        .post("/clusters", json!({"name": "main", "kubeconfig": cluster.account, "gateway": true}))
        .await
        .ok();
    let groups = ["Search Team", "system:masters"];
    provider.describe(
        "id-1",
        json!({"email": "kim@example.com", "email_verified": true, "groups": groups}),
    );

    let terminal = Terminal::new();
    let mut login = Command::new(LEASEHOLD);
    login.env_clear().env("HOME", &terminal.home).args(["login", &app.url]).kill_on_drop(true);
    let mut login =
        login.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines();
    let line = said.next_line().await.unwrap().unwrap();
    browser.goto(line.strip_prefix("Sign in at ").unwrap()).await;
    browser.press("Sign in with Acme ID").await;
    provider.log_in(&browser, "id-1").await;
    browser.press("Allow it").await;
    assert!(login.wait().await.unwrap().success());
    browser.wait_for("go back to your terminal").await;
    let returned_to = browser.url().await;
    let (_, code) = returned_to.split_once("code=").unwrap();
    app.admin
        .post("/logins", json!({"code": code, "verifier": "a guess"}))
        .await
        .refused(401, "This code is wrong");

    let kim = terminal.kubectl(cluster.plane.kubectl()).await;
    let who: Value = serde_json::from_str(&kim.run("auth whoami -o json").await.ok()).unwrap();
    let expected =
        json!({"username": "kim@example.com", "groups": ["Search Team", "system:authenticated"]});
    assert_eq!(who["status"]["userInfo"], expected);
    assert_has(kim.run("get ns").await.stderr, "No resources found");
    browser.close().await;
}

#[tokio::test]
async fn the_gateway_presents_a_certificate_of_yours() {
    let dir = leasehold::sandbox::scratch_dir("certificate").unwrap();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let [cert, key] =
        ["tls.crt", "tls.key"].map(|name| dir.join(name).to_str().unwrap().to_owned());
    std::fs::write(&cert, own.cert.pem()).unwrap();
    std::fs::write(&key, own.signing_key.serialize_pem()).unwrap();
    let (mut site, _) = Site::with_gateway(NEW).await;
    for (variable, file) in [("CERT", &cert), ("KEY", &key), ("CA", &cert)] {
        site.app.set(&format!("LEASEHOLD_GATEWAY_{variable}"), file);
    }
    site.app.kill();
    site.app.resume().await;
    let alice: Kube = site.alice.through_gateway().await;
    assert_eq!(alice.authority, own.cert.pem().as_bytes());
    assert_eq!(alice.get("/version").await.ok()["major"], "1");
}
