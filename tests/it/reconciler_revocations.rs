//! Whatever becomes of a namespace or its cluster, access that should end does.

use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    Pages, Site, assert_has, assert_includes, at, eventually, operator::TestOperator, subject,
    unique,
};

/// An operator's right to list nodes, which hangs on one namespace.
struct Permission {
    request: Value,
    /// For `can`.
    right: String,
    role: String,
    binding: String,
}

async fn permit(site: &Site, namespace: &str) -> Permission {
    let operator = TestOperator::new();
    site.install(&operator.name, &operator.manifest()).await;
    site.change("operator", namespace, json!({"operator": operator.name})).await;
    let fields = json!({
        "subject": operator.subject(),
        "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}],
        "cluster_wide": true,
        "expires_in": "1h",
    });
    let request = site.change("permission", namespace, fields).await;
    let added = |kind: &str| {
        let changes = request["changes"].as_array().unwrap();
        let change = changes.iter().find(|change| change["kind"] == kind).unwrap();
        format!("{kind}/{}", change["name"].as_str().unwrap())
    };
    Permission {
        right: format!("list nodes --as {}", operator.account()),
        role: added("ClusterRole"),
        binding: added("ClusterRoleBinding"),
        request,
    }
}

async fn revoke(site: &Site, namespace: &str, grant: &Value) {
    site.alice.delete(&format!("{}/grants/{}", at(namespace), grant["id"])).await.ok();
}

async fn adopt(site: &Site, name: &str) {
    let dana = site.app.user("dana", json!({"admin": true})).await;
    site.app.grant(&dana.ask("adopt", name, json!({"profile": "small"})).await.ok()).await;
}

fn viewer(user: &str) -> Value {
    json!({"subject": subject(user), "role": "view"})
}

#[tokio::test]
async fn a_cluster_wide_permission_ends_with_an_adopted_namespace_that_is_deleted() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (unique("legacy"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    adopt(&site, &name).await;
    let permission = permit(&site, &name).await;
    root.gains(&permission.right).await;

    root.run(&format!("delete namespace {name} --wait=false")).await.ok();
    site.alice.sees(&at(&name), json!({"status": 404})).await;
    assert_eq!(root.get(&permission.binding).await, Value::Null);
    assert_eq!(root.get(&permission.role).await, Value::Null);
    root.loses(&permission.right).await;
}

#[tokio::test]
async fn it_is_withdrawn_while_a_namespace_is_replaced_and_stays_revoked_when_it_is_made_again() {
    let (mut site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("replaced").await, cluster.admin());
    let permission = permit(&site, &name).await;
    let binding = root.get(&permission.binding).await;

    site.app.kill();
    root.run(&format!("delete namespace {name}")).await.ok();
    root.run(&format!("create namespace {name}")).await.ok();
    site.app.resume().await;
    let failed = site.alice.sees(&at(&name), json!({"state": "failed"})).await;
    assert_has(&failed["error"], "was replaced");
    assert_eq!(root.get(&permission.binding).await, Value::Null);

    revoke(&site, &name, &permission.request).await;
    root.run(&format!("delete namespace {name}")).await.ok();
    site.alice.sees(&at(&name), json!({"state": "ready"})).await;
    assert_eq!(root.get(&permission.role).await, Value::Null);

    // A stalled replica's create arrives after the revocation.
    let mut late = binding;
    late["metadata"]["resourceVersion"].take();
    assert_has(root.run_with(&["create", "-f", "-"], &late.to_string()).await.ok(), "created");
    root.sees(&permission.binding, Value::Null).await;
}

#[tokio::test]
async fn edits_to_cluster_scoped_objects_are_drift() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("wide").await, cluster.admin());
    let Permission { role, binding, .. } = permit(&site, &name).await;
    let drift = format!("{}/drift", at(&name));
    let mallory = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "mal"});
    let aggregation = json!({"clusterRoleSelectors": [{"matchLabels": {unique("none"): "x"}}]});

    for (object, path, value) in [
        (&role, "/rules/0/resources/-", json!("secrets")),
        (&binding, "/subjects/-", mallory),
        (&role, "/aggregationRule", aggregation),
    ] {
        let content = async || {
            let live = root.get(object).await;
            json!([live["rules"], live["subjects"], live["aggregationRule"]])
        };
        let approved = content().await;
        let patch = json!([{"op": "add", "path": path, "value": value}]);
        root.run(&format!("patch {object} --type=json -p {patch}")).await.ok();
        eventually(&format!("{path} is put back"), async || {
            let found = content().await;
            if found == approved { Ok(()) } else { Err(found.to_string()) }
        })
        .await;
        site.alice.finds(&drift, json!({"object": object, "deleted": false})).await;
    }
    root.run(&format!("delete {binding}")).await.ok();
    site.alice.finds(&drift, json!({"object": binding, "deleted": true})).await;
}

#[tokio::test]
async fn removing_a_cluster_revokes_what_could_never_end_afterwards() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace("left").await, cluster.admin());
    let permission = permit(&site, &name).await;
    let mut timed = viewer("dave");
    timed["expires_in"] = "1h".into();
    site.change("access", &name, timed).await;
    site.change("access", &name, viewer("erin")).await;

    site.app.admin.delete("/clusters/main").await.ok();
    root.loses(&permission.right).await;
    root.loses(&format!("list pods -n {name} --as dave")).await;
    assert_eq!(root.get(&permission.role).await, Value::Null);
    for user in ["alice", "erin"] {
        assert!(root.can(&format!("list pods -n {name} --as {user}")).await, "{user}");
    }
}

#[tokio::test]
async fn a_deletion_that_waits_keeps_no_grant_alive() {
    let (site, cluster) = Site::start().await;
    let (name, root, admin) = (site.namespace("waiting").await, cluster.admin(), &site.app.admin);
    site.change("access", &name, viewer("dave")).await;
    site.change("release", &name, json!({})).await;
    let reads = format!("list pods -n {name} --as dave");
    root.gains(&reads).await;

    admin.put(&format!("{}/pause", at(&name)), json!({"paused": true})).await.ok();
    let grace_is_over = "update namespaces
        set phase = 'deleting', generation = generation + 1, retry_at = '-infinity'";
    site.app.database().await.execute(grace_is_over).await.unwrap();
    root.loses(&reads).await;
    assert_eq!(root.get(&format!("namespace {name}")).await["status"]["phase"], "Active");
}

#[tokio::test]
async fn a_lost_stamp_is_drift_also_across_a_restart() {
    let (mut site, cluster) = Site::start().await;
    let (name, root) = (unique("legacy"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    adopt(&site, &name).await;
    let namespace = format!("namespace {name}");
    let stamp = root.get(&namespace).await["metadata"]["annotations"]["leasehold.dev/id"].take();
    let stamped = json!({"metadata": {"annotations": {"leasehold.dev/id": stamp}}});

    root.run(&format!("annotate {namespace} leasehold.dev/id-")).await.ok();
    root.sees(&namespace, stamped.clone()).await;
    let found = json!({"fields": [{"path": ["metadata", "annotations", "leasehold.dev/id"]}]});
    site.alice.finds(&format!("{}/drift", at(&name)), found).await;

    for edit in ["-", "=00000000-0000-4000-8000-000000000000"] {
        site.app.kill();
        root.run(&format!("annotate --overwrite {namespace} leasehold.dev/id{edit}")).await.ok();
        site.app.resume().await;
        root.sees(&namespace, stamped.clone()).await;
        assert_includes(&site.app.admin.get("/clusters/main").await.ok(), json!({"paused": null}));
    }
}

#[tokio::test]
async fn a_paused_cluster_gets_revocations_and_shows_what_it_cannot_end() {
    let (mut site, cluster) = Site::start().await;
    let (ahead, other) = (site.namespace("ahead").await, site.namespace("other").await);
    let (root, admin) = (cluster.admin(), site.app.admin.clone());
    let record = admin.get("/clusters/main").await.ok();
    let mut grants = Vec::new();
    for name in [&ahead, &other] {
        grants.push((name, site.change("access", name, viewer("dave")).await));
        root.run(&format!("-n {name} create rolebinding own --clusterrole=edit --user=olga"))
            .await
            .ok();
    }
    site.app.kill();
    let later = format!("{}/0/9/1", record["id"].as_str().unwrap());
    root.run(&format!("annotate --overwrite namespace {ahead} leasehold.dev/applied={later}"))
        .await
        .ok();
    site.app.resume().await;
    admin.until("/clusters/main", |cluster| cluster["paused"].is_string()).await;

    let wanted = site.alice.ask("access", &other, viewer("erin")).await.ok();
    admin.approve(&wanted).await.ok();
    for (name, grant) in &grants {
        revoke(&site, name, grant).await;
        root.loses(&format!("list pods -n {name} --as dave")).await;
        admin.approve(&site.alice.ask("release", name, json!({})).await.ok()).await.ok();
    }
    assert!(!root.can(&format!("list pods -n {other} --as erin")).await);
    root.loses(&format!("create pods -n {other} --as olga")).await;
    let says = |found: &Value| found["error"].to_string().contains("may still be in force");
    assert_has(&site.alice.until(&at(&ahead), says).await["error"], "is paused");
    assert!(root.can(&format!("create pods -n {ahead} --as olga")).await);
    let page = Pages::of(&site.app.url, "admin").await.get("/clusters/main").await;
    assert_has(page.texts("#paused").concat(), "It cannot end a grant there");

    admin.post("/clusters/main/resume", json!({})).await.ok();
    admin.wait_for(&wanted, "applied").await;
    root.gains(&format!("create pods -n {other} --as olga")).await;
}

async fn summed_up(site: &Site, revision: i32) {
    eventually("a pass has summed up the revisions", async || {
        let sql = sqlx::query_scalar("select (backlog->>'through')::int from backlogs");
        let through: Option<i32> =
            sql.fetch_optional(&mut site.app.database().await).await.unwrap();
        if through == Some(revision) { Ok(()) } else { Err(format!("{through:?}")) }
    })
    .await;
}

#[tokio::test]
async fn a_retry_reads_no_revision_twice_and_forgets_nothing_that_left_the_bundle() {
    let (mut site, cluster) = Site::start().await;
    let (root, admin) = (cluster.admin(), site.app.admin.clone());
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]);
    let name = site.namespace("behind").await;
    let fields = json!({"subject": subject("dave"), "rules": rules});
    let permission = site.change("permission", &name, fields).await;
    let pause = format!("{}/pause", at(&name));
    admin.put(&pause, json!({"paused": true})).await.ok();

    revoke(&site, &name, &permission).await;
    for round in 0..60 {
        let protection = json!({"protected": round % 2 == 0});
        site.alice.put(&format!("{}/protection", at(&name)), protection).await.ok();
    }
    summed_up(&site, 63).await;
    // Without that sum, one pass has to read them all, in parts.
    site.app.kill();
    let forget = "delete from backlogs; update namespaces set retry_at = now()";
    site.app.database().await.execute(forget).await.unwrap();
    site.app.resume().await;
    summed_up(&site, 63).await;

    // A pass that read one of these again would fail.
    let spoil = "alter table revisions disable trigger append_only;
        update revisions set spec = '{}' where number < 63";
    site.app.database().await.execute(spoil).await.unwrap();
    let roles = format!("-n {name} get roles -o name");
    assert_has(root.run(&roles).await.ok(), "leasehold:permission");
    admin.put(&pause, json!({"paused": false})).await.ok();
    site.alice.sees(&at(&name), json!({"state": "ready", "applied_revision": 63})).await;
    assert_eq!(root.run(&roles).await.ok(), "");
}
