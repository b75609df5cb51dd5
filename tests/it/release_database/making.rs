//! Records the fixture, by driving the release that `LEASEHOLD_PROGRAM` names.

mod story;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use sqlx::Executor;
use tokio::process::Command;

use super::fixture::{self, RecordedReply};
use crate::support::{
    Api, Cluster, NEW, TestApp,
    app::shared_postgres,
    eventually,
    program::{leasehold, run},
    receiver::Receiver,
};

/// No setting makes these last, and the clock would otherwise clear them out of an old fixture.
const OUTLIVE_THE_CLOCK: &str = "
    update tokens set expires_at = expires_at + interval '10 years';
    update notices set at = at + interval '10 years';
    update denials set heard_at = heard_at + interval '10 years'";

/// Lists whose items are also read one by one, with the field that names an item.
const RECORDS: [(&str, &str); 8] = [
    ("/requests", "id"),
    ("/denials", "id"),
    ("/tenants", "name"),
    ("/users", "name"),
    ("/workflows", "name"),
    ("/profiles", "name"),
    ("/operators", "name"),
    ("/clusters", "name"),
];

#[tokio::test]
#[ignore = "writes the fixture anew"]
async fn record_a_release() {
    assert!(std::env::var_os("LEASEHOLD_PROGRAM").is_some(), "name it in LEASEHOLD_PROGRAM");
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::start(NEW));
    let in_a_new_cluster = fixture::objects_by_name(&cluster).await;
    let receiver = Receiver::start();
    let mut site = app.with_tenants(&cluster).await;

    let people = story::play(&site, &cluster, &receiver).await;
    site.app.admin.finds("/fleet", json!({"out_of_sync": 0})).await;
    wait_for_quiet(&site.app).await;
    site.app.database().await.execute(OUTLIVE_THE_CLOCK).await.unwrap();
    write_lines("replies.jsonl", &replies(&people).await);
    site.app.kill();

    let mut objects = fixture::objects(&cluster).await;
    objects.retain(|object| !in_a_new_cluster.contains_key(&fixture::name_of(object)));
    // A pending adoption signs its namespace's UID, which no other cluster can give it again.
    objects.retain(|object| fixture::name_of(object) != "Namespace//found");
    write_lines("objects.jsonl", &objects);
    let tokens: BTreeMap<_, _> = people.iter().map(|(name, api)| (name, &api.token)).collect();
    write("tokens.json", format!("{:#}\n", json!(tokens)));
    write("account.yaml", leasehold(&["cluster", "manifest"], "").await.ok());
    let mut pg_dump = Command::new(shared_postgres().await.bin("pg_dump"));
    pg_dump.env_clear().args(["--no-owner", &site.app.database_url]);
    write("database.sql", run(&mut pg_dump, "").await.ok());
}

/// Until every notice has arrived, and the cluster has been counted since its last change.
async fn wait_for_quiet(app: &TestApp) {
    eventually("nothing is under way", async || {
        let sql = "select not exists (select from notices where not addressed)
            and not exists (select from deliveries where state <> 'delivered')
            and not exists (select from installations where due_at < now() + interval '1 minute')
            and (select checked_at from clusters)
                > (select max(synced_at) from namespaces) + interval '6 seconds'";
        let quiet: bool =
            sqlx::query_scalar(sql).fetch_one(&mut app.database().await).await.unwrap();
        quiet.then_some(()).ok_or(String::new())
    })
    .await;
}

async fn replies(people: &BTreeMap<&str, Api>) -> Vec<RecordedReply> {
    let mut reads: Vec<_> =
        paths(&people["admin"]).await.into_iter().map(|it| ("admin", it)).collect();
    for name in people.keys() {
        reads.extend(["/me", "/tokens"].map(|path| (*name, path.to_owned())));
    }
    reads.push(("ada", "/requests?waiting=me&limit=3".into()));
    reads.push(("bob", "/namespaces".into()));
    reads.push(("alice", "/tenants/search/automation".into()));

    let mut replies = Vec::new();
    for (caller, path) in reads {
        let body = people[caller].get(&path).await.ok();
        replies.push(RecordedReply { caller: caller.into(), path, body });
    }
    replies
}

async fn paths(admin: &Api) -> Vec<String> {
    let name = |value: &Value| value.to_string().replace('"', "");
    let mut paths = Vec::from(
        [
            "/settings",
            "/fleet",
            "/namespaces",
            "/installations",
            "/clusters/main/operators/cache",
            "/guardrails/replica-cap",
            "/channels",
            "/deliveries?limit=5",
            "/access?tenant=search&limit=500",
            "/audit?action=request&limit=40",
        ]
        .map(String::from),
    );
    for (list, field) in RECORDS {
        let items = admin.items(&format!("{list}?limit=500")).await;
        paths.extend(items.iter().map(|item| format!("{list}/{}", name(&item[field]))));
    }
    for namespace in admin.items("/namespaces").await {
        let path = format!("/clusters/main/namespaces/{}", name(&namespace["name"]));
        paths.push(format!("{path}/revisions"));
        paths.push(format!("{path}/revisions/{}/bundle", namespace["revision"]));
        paths.push(path);
    }
    paths
}

fn write(file: &str, text: String) {
    std::fs::write(fixture::path(file), text).unwrap();
}

fn write_lines(file: &str, values: &[impl Serialize]) {
    write(file, values.iter().map(|value| format!("{}\n", json!(value))).collect());
}
