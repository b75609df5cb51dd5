//! What whoever runs the server does to it: rotate its key, export, downgrade, and watch it.

use std::{collections::BTreeMap, fs, path::Path};

use leasehold::{domain::yaml, sandbox::scratch_dir};

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    NEW, Site, TestApp, api::Reply, assert_has, at, eventually, operator::TestOperator,
    program::leasehold, receiver::Receiver,
};

#[tokio::test]
async fn after_a_rotation_everything_opens_with_the_new_key_alone() {
    let ((mut site, _), receiver) = (Site::guarded(NEW).await, Receiver::start());
    let admin = site.app.admin.clone();
    site.app.webhook("tickets", &receiver.url("/in"), json!({})).await;
    admin
        .post("/operators", json!({"name": "cache", "manifest": TestOperator::new().manifest()}))
        .await
        .ok();
    let ask = json!({"kind": "budget", "tenant": "search", "budget": {"namespaces": "9"}, "reason": "More"});
    let once =
        site.alice.request(Method::POST, "/requests").header("Idempotency-Key", "k").json(&ask);
    let first = Reply::to(once.try_clone().unwrap()).await.ok();

    let (old, new, url) = ("5e".repeat(32), "7a".repeat(32), site.app.database_url.clone());
    let reseal = async |keys: &str| {
        leasehold(&["reseal", "--database-url", &url, "--secret-key", keys], "").await
    };
    reseal(&new).await.refused("not the one that cluster main was stored with");
    assert_has(reseal(&format!("{new}, {old}")).await.ok(), "first key: 7.");
    site.app.kill();
    site.app.set("LEASEHOLD_SECRET_KEY", &new);
    site.app.resume().await;

    site.namespace("rotated").await;
    assert_eq!(site.app.tried("/channels/tickets").await["state"], "delivered");
    assert_eq!(Reply::to(once).await.ok()["id"], first["id"]);
    let bytes =
        "select string_agg(table_name || '.' || column_name, ' ' order by table_name, column_name)
        from information_schema.columns where table_schema = 'public' and data_type = 'bytea'
        and column_name !~ 'hash|checksum|^ids$'";
    let sealed: String =
        sqlx::query_scalar(bytes).fetch_one(&mut site.app.database().await).await.unwrap();
    assert_eq!(
        sealed.split(' ').count(),
        7,
        "a new column that is sealed must be resealed too: {sealed}"
    );
}

fn tree(dir: &Path) -> BTreeMap<String, String> {
    let files = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap());
    files
        .map(|file| {
            (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())
        })
        .collect()
}

#[tokio::test]
async fn an_export_is_the_bundle_and_is_the_same_each_time() {
    let ((site, _), dir) = (Site::start().await, scratch_dir("export").unwrap());
    let name = site.namespace("exported").await;
    let export = async |to: &str| {
        leasehold(
            &["export", dir.join(to).to_str().unwrap(), "--database-url", &site.app.database_url],
            "",
        )
        .await
    };
    export("a").await.ok();
    export("b").await.ok();
    export("a").await.refused("is not empty");

    let files = tree(&dir.join("a/main").join(&name));
    assert_eq!(files, tree(&dir.join("b/main").join(&name)));
    assert_has(&files["resourcequota.leasehold.yaml"], "kind: ResourceQuota");
    let bundle = yaml::read(&site.alice.get(&format!("{}/bundle", at(&name))).await.text).unwrap();
    assert_eq!(files.len(), bundle.len());
    assert!(files.values().all(|text| bundle.contains(&yaml::read(text).unwrap()[0])));
}

#[tokio::test]
async fn a_database_from_a_newer_leasehold_is_refused() {
    let app = TestApp::start().await;
    let newer = "insert into _sqlx_migrations values (9999, 'later', now(), true, '', 0)";
    app.database().await.execute(newer).await.unwrap();
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--database-url",
        &app.database_url,
        "--secret-key",
        &"5e".repeat(32),
    ];
    leasehold(&serve, "").await.refused("a newer Leasehold has migrated this database");
}

#[tokio::test]
async fn a_json_log_names_the_call() {
    let (mut site, _) = Site::start().await;
    site.app.kill();
    site.app.set("LEASEHOLD_LOG_FORMAT", "json");
    site.app.resume().await;
    site.app.database().await.execute("alter table workflows rename to lost").await.unwrap();
    let failed = site.app.admin.get("/workflows").await;
    let id = failed.headers["x-request-id"].to_str().unwrap();
    let line: Value = eventually("the failure is logged", async || {
        let log = site.app.log();
        log.lines()
            .find(|line| line.contains(id))
            .map(|line| serde_json::from_str(line).unwrap())
            .ok_or(log)
    })
    .await;
    assert_eq!((&line["level"], &line["span"]["id"]), (&json!("ERROR"), &json!(id)));
}
