//! Ephemeral namespaces, and the manual's CI job with real Helm.

use std::{fs, path::Path};

use leasehold::sandbox::{install, scratch_dir};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    manual_commands::blocks,
    support::{
        NEW, OLD, Site, assert_has, eventually,
        program::{LEASEHOLD, run},
        shortcuts::{ABSENT, assert_includes, at},
        unique,
    },
};

const PAGE: &str = include_str!("../../docs/previews.md");
const CHART: &str = "{apiVersion: v2, name: app, version: 1.0.0}";
const TEMPLATE: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {tag: '{{ .Values.tag }}'}}";

async fn allow_previews(site: &Site) {
    let manifest = &blocks(PAGE, "yaml")[0];
    let applied = site.app.admin.post("/apply", json!({"manifest": manifest})).await.ok();
    assert_eq!(applied["items"][0]["outcome"], "created");
}

async fn the_manuals_job_runs_alone(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    allow_previews(&site).await;
    let ci = site.alice.automation("search", &site.app.url).await;
    let home = scratch_dir("job").unwrap();
    fs::create_dir_all(home.join("chart/templates")).unwrap();
    fs::write(home.join("chart/Chart.yaml"), CHART).unwrap();
    fs::write(home.join("chart/templates/app.yaml"), TEMPLATE).unwrap();
    let helm = install(&["kubernetes-helm"]).await.unwrap().bin("helm");
    let programs = [Path::new(LEASEHOLD), &helm, Path::new("/bin/bash")];
    let path = std::env::join_paths(programs.map(|program| program.parent().unwrap())).unwrap();
    let branch = unique("pr");
    let [push, close] = <[String; 2]>::try_from(blocks(PAGE, "sh")).unwrap();
    let job = async |script: &str, commit: &str| {
        let mut bash = Command::new("/bin/bash");
        bash.env_clear().env("PATH", &path).env("HOME", &home).current_dir(&home);
        bash.env("LEASEHOLD_URL", &site.app.url).env("LEASEHOLD_TOKEN", &ci.token);
        bash.env("BRANCH", &branch).env("COMMIT", commit);
        run(bash.args(["-euc", script]), "").await.ok()
    };
    let name = format!("search-{branch}");
    let deployed = async || {
        cluster.admin().get(&format!("-n {name} configmap app")).await["data"]["tag"].take()
    };

    assert_has(job(&push, "first").await, "REVISION: 1");
    assert_has(job(&push, "second").await, "REVISION: 2");
    assert_eq!(deployed().await, "second");
    let deployer =
        cluster.with_kubeconfig(&fs::read_to_string(home.join("kubeconfig.yaml")).unwrap());
    deployer.run("-n default get configmaps").await.refused("forbidden");

    job(&close, "").await;
    assert_eq!(cluster.admin().get(&format!("namespace {name}")).await, Value::Null);
    assert_eq!(site.alice.get("/tenants/search").await.ok()["charged"], json!({}));
    assert_has(job(&push, "third").await, "REVISION: 1");
    assert_eq!(deployed().await, "third");
    // An API server remembers for ten seconds that a token was good.
    let once_forgotten = eventually("the first token is refused", async || {
        let ran = deployer.run("get configmaps").await;
        if ran.status == Some(0) { Err(ran.stdout) } else { Ok(ran) }
    });
    once_forgotten.await.refused("logged in");
}

#[tokio::test]
async fn the_manuals_job_runs_alone_on_the_newest_cluster() {
    Box::pin(the_manuals_job_runs_alone(NEW)).await;
}

#[tokio::test]
async fn the_manuals_job_runs_alone_on_the_oldest_cluster() {
    Box::pin(the_manuals_job_runs_alone(OLD)).await;
}

#[tokio::test]
async fn a_preview_ends_by_itself_and_its_name_inherits_nothing() {
    let (site, cluster) = Site::start().await;
    let lasting = site.namespace("lasting").await;
    allow_previews(&site).await;
    let ci = site.alice.automation("search", &site.app.url).await;
    let name = unique("pr");
    let make = async |expires_in: &str| {
        ci.ask("namespace", &name, json!({"profile": "preview", "expires_in": expires_in})).await
    };
    make("8d").await.refused_at(422, "expires_in", "lasts at most");
    ci.wait_for(&make("1h").await.ok(), "applied").await;

    site.carol
        .ask("namespace", &name, json!({"profile": "preview"}))
        .await
        .refused(409, "is taken");
    site.carol.ask("release", &name, json!({})).await.refused(403, "Only an owner");
    site.carol
        .post(&format!("{}/tokens", at(&name)), json!({}))
        .await
        .refused(403, "Only an owner");
    let other_account = json!({"service_account": "default"});
    ci.post(&format!("{}/tokens", at(&name)), other_account).await.refused(403, "Only an owner");
    ci.ask("release", &lasting, json!({})).await.refused(403, "Only an owner");
    ci.ask("extend", &name, json!({"expires_in": "7d"})).await.refused(422, "must end by");
    ci.ask("extend", &name, json!({"forever": true})).await.refused(422, "must end by");
    ci.ask("release", &name, json!({"keep": true})).await.refused(409, "cannot be let go");
    site.alice
        .put(&format!("{}/protection", at(&name)), json!({"protected": true}))
        .await
        .refused(409, "ephemeral");
    ci.wait_for(&ci.ask("extend", &name, json!({"expires_in": "1d"})).await.ok(), "applied").await;

    let robot = json!({"subject": format!("serviceaccount:{name}:default"), "role": "view"});
    site.change("access", &lasting, robot).await;
    let as_robot = format!("list pods -n {lasting} --as system:serviceaccount:{name}:default");
    cluster.admin().gains(&as_robot).await;
    site.change("rollout", &name, json!({"profile": "small"})).await;
    site.change("rollout", &lasting, json!({"profile": "preview"})).await;
    assert_includes(
        &ci.get(&at(&lasting)).await.ok(),
        json!({"ephemeral": ABSENT, "ends_at": null}),
    );

    assert_eq!(ci.ask("extend", &name, json!({"ends_in": "1s"})).await.ok()["state"], "approved");
    cluster.admin().sees(&format!("namespace {name}"), Value::Null).await;
    cluster.admin().loses(&as_robot).await;
    assert_eq!(site.alice.items("/requests?state=pending").await, [] as [Value; 0]);
    ci.wait_for(&make("1h").await.ok(), "applied").await;
    assert!(!cluster.admin().can(&as_robot).await);
}
