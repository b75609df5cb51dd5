//! `bootstrap` and `serve`, as an operator first runs them.

use leasehold::sandbox::{Durability, Postgres, free_port, scratch_dir};
use serde_json::json;

use crate::support::{
    Api, Cluster, NEW, Site, TestApp,
    api::{Reply, http},
    app::PASSWORD,
    assert_has, at,
    program::leasehold,
};

#[tokio::test]
async fn postgres_15_is_enough() {
    let dir = scratch_dir("postgres").unwrap();
    let (postgres, cluster) = tokio::join!(
        Postgres::start_version(&dir, 15, Durability::Throwaway),
        Cluster::shared(NEW)
    );
    let postgres = postgres.unwrap();
    let site =
        TestApp::start_on(&postgres, free_port().unwrap(), &[]).await.with_tenants(cluster).await;
    let name = site.namespace("fifteen").await;
    site.alice.sees(&at(&name), json!({"state": "ready"})).await;
    site.app.admin.finds("/access?user=alice", json!({"namespace": name, "role": "admin"})).await;
}

#[tokio::test]
async fn bootstrap_adds_an_admin_and_never_replaces_one() {
    let app = TestApp::start().await;
    let bootstrap = async |name, input| {
        leasehold(&["bootstrap", name, "--database-url", &app.database_url], input).await
    };
    bootstrap("admin", "another password\n").await.refused("The name admin is taken");
    bootstrap("second", "").await.refused("from 8");
    bootstrap("second", "another password\r\n").await.ok();
    assert_eq!(
        Api::sign_in(&app.url, "second", "another password").await.get("/me").await.ok()["admin"],
        true
    );
    assert_eq!(
        Api::sign_in(&app.url, "admin", PASSWORD).await.get("/me").await.ok()["name"],
        "admin"
    );
}

#[tokio::test]
async fn serve_refuses_to_start_with_a_wrong_key_or_without_its_database() {
    let (site, _) = Site::start().await;
    let serve = async |url: &str, key: &str| {
        let ran = leasehold(
            &["serve", "--listen", "127.0.0.1:0", "--database-url", url, "--secret-key", key],
            "",
        )
        .await;
        assert_eq!(ran.status, Some(2), "{ran:?}");
        assert!(!ran.stderr.contains(key) && !ran.stderr.contains(url), "{ran:?}");
        ran
    };
    let (url, other) = (&site.app.database_url, "ab".repeat(32));
    serve(url, &other).await.refused("LEASEHOLD_SECRET_KEY");
    serve(url, "abc123").await.refused("64 hex digits");
    let nobody = format!("postgres://me:secret@127.0.0.1:{}/none", free_port().unwrap());
    serve(&nobody, &other).await.refused("cannot connect to Postgres");
}

#[tokio::test]
async fn probes_and_metrics_need_no_token() {
    let app = TestApp::start().await;
    let get =
        async |path| Reply::to(http().build().unwrap().get(format!("{}{path}", app.url))).await;
    app.admin.get("/users/somebody").await.refused(404, "no such user");
    assert_eq!(get("/healthz").await.ok(), "ok\n");
    assert_eq!(get("/readyz").await.ok(), "ok\n");
    assert_has(get("/metrics").await.text, r#"route="/api/v1/users/{user}",status="404""#);
}
