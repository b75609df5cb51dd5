//! Replicas take over from each other, and a database from the past does no harm.

use serde_json::json;
use tokio::process::Command;

use crate::support::{
    Api, Pages, Site, app::shared_postgres, assert_has, assert_includes, at, program::run, subject,
    unique,
};

#[tokio::test]
async fn another_replica_takes_over_and_rewrites_no_namespace() {
    let (mut site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("handed").await, cluster.admin());
    let objects = format!("-n {name} limitrange,networkpolicy,rolebinding");
    let state = async || (root.get(&objects).await, root.get(&format!("namespace {name}")).await);
    let before = state().await;
    let second = site.app.replica().await;
    site.app.kill();

    let alice = Api::new(&second.url, &site.alice.token);
    second.grant(&alice.ask_namespace(json!({})).await.ok()).await;
    assert_eq!(state().await, before);
    second.grant(&alice.ask("quota", &name, json!({"quota": {"pods": 7}})).await.ok()).await;
    assert_eq!(root.get(&format!("-n {name} quota leasehold")).await["spec"]["hard"]["pods"], "7");
}

#[tokio::test]
async fn a_cluster_that_is_ahead_of_a_restored_database_is_paused_and_loses_no_namespace() {
    let (mut site, cluster) = Site::start().await;
    let (root, postgres, admin) =
        (cluster.admin(), shared_postgres().await, site.app.admin.clone());
    let (released, changed) = (site.namespace("released").await, site.namespace("changed").await);
    site.change("release", &released, json!({})).await;
    let backup =
        run(Command::new(postgres.bin("pg_dump")).arg(&site.app.database_url), "").await.ok();

    site.alice.post(&format!("{}/restore", at(&released)), json!({})).await.ok();
    site.alice.sees(&at(&released), json!({"state": "ready"})).await;
    site.change("access", &changed, json!({"subject": subject("dave"), "role": "edit"})).await;
    site.change("quota", &changed, json!({"quota": {"pods": 7}})).await;
    let later = site.namespace("later").await;
    site.app.kill();

    let restored = postgres.database(&unique("restored")).await.unwrap();
    // By the time that the backup is restored, its release is due.
    let due = format!(
        "update public.namespaces set phase = 'deleting', generation = generation + 1 where name = '{released}';"
    );
    let mut psql = Command::new(postgres.bin("psql"));
    run(psql.args(["--quiet", "--set=ON_ERROR_STOP=1", &restored]), &(backup + &due)).await.ok();
    site.app.set("DATABASE_URL", &restored);
    site.app.resume().await;

    let paused = admin.until("/clusters/main", |cluster| cluster["paused"].is_string()).await;
    assert_has(&paused["paused"], &format!("{changed}, {later}, {released}."));
    let pages = Pages::of(&site.app.url, "admin").await;
    assert_has(pages.get("/clusters/main").await.texts("#paused").concat(), "writes nothing");
    assert_has(pages.get("/metrics").await.text, r#"leasehold_cluster_paused{cluster="main"} 1"#);
    let (quota, dave) =
        (format!("-n {changed} quota leasehold"), format!("list pods -n {changed} --as dave"));
    assert_eq!(root.get(&quota).await["spec"]["hard"]["pods"], "7");
    assert!(root.can(&dave).await);

    let question = pages.question("/clusters/main", "form[action*=resume]", "").await;
    assert_has(question.texts("#confirmation").concat(), "as this database has it");
    assert_eq!(pages.confirm(&question).await.status, 303);
    admin.post("/clusters/main/resume", json!({})).await.refused(409, "not paused");
    site.alice.sees(&at(&released), json!({"state": "ready", "deletes_at": null})).await;
    site.alice.sees(&at(&changed), json!({"state": "ready", "applied_revision": 1})).await;
    assert_eq!(root.get(&quota).await["spec"]["hard"]["pods"], "20");
    root.loses(&dave).await;

    // The decision outlasts a restart, and what the database never knew can be adopted.
    site.app.kill();
    site.app.resume().await;
    let dana = site.app.user("dana", json!({"admin": true})).await;
    site.app.grant(&dana.ask("adopt", &later, json!({"profile": "small"})).await.ok()).await;
    for name in [released, changed, later] {
        assert_includes(
            &root.get(&format!("namespace {name}")).await,
            json!({"status": {"phase": "Active"}}),
        );
    }
}
