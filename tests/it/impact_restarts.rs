//! What adoption, the profile editor and the guardrail editor foresee is what a real restart brings.

use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Site, assert_has, assert_includes, at,
    cluster::Kubectl,
    eventually, unique,
    workloads::{deployment, pod, requesting},
};

/// Deletes every pod, and waits until the Deployment `web` is refused the rest after `count`.
async fn comes_back_with(kubectl: &Kubectl, namespace: &str, count: u32) {
    kubectl
        .run(&format!("-n {namespace} delete replicasets --all --cascade=foreground"))
        .await
        .ok();
    let stuck = json!({"status": {"replicas": count, "conditions": [{"reason": "FailedCreate"}]}});
    kubectl.sees(&format!("-n {namespace} replicasets"), json!({"items": [stuck]})).await;
}

#[tokio::test]
async fn adoption_counts_the_default_limits_that_remade_pods_get() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (unique("legacy"), cluster.admin());
    root.run(&format!("create namespace {name}")).await.ok();
    root.create(deployment(&name, "web", 20, json!({}))).await;
    root.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 20}})).await;

    let dana = site.app.user("dana", json!({"admin": true})).await;
    let request = dana.ask("adopt", &name, json!({"profile": "medium"})).await.ok();
    assert_has(&request["survey"]["refused"], "16 of 20 fit");
    site.app.grant(&request).await;
    let rollout = site.alice.ask("rollout", &name, json!({"controls": ["quota"]})).await.ok();
    assert_has(&site.app.admin.reread(&rollout).await["survey"]["refused"], "16 of 20 fit");
    site.app.grant(&rollout).await;
    comes_back_with(&root, &name, 16).await;
}

#[tokio::test]
async fn the_profile_editor_warns_of_a_quota_below_present_use() {
    let (site, cluster) = Site::start().await;
    let (name, root) = (site.namespace_on(cluster, json!({})).await, cluster.admin());
    root.create(deployment(&name, "web", 3, requesting("cpu", "300m"))).await;
    root.sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 3}})).await;

    let admin = &site.app.admin;
    let profile = admin.get(&at(&name)).await.ok()["profile"].take();
    let path = format!("/profiles/{}", profile.as_str().unwrap());
    let mut spec = admin.get(&path).await.ok()["spec"].take();
    spec["quota"]["requests.cpu"] = "700m".into();
    let impact = admin.post(&format!("{path}/impact"), spec.clone()).await.ok();
    assert_has(&impact["items"][0]["refused"], "2 of 3 fit");
    admin.put(&path, spec).await.ok();
    let rollout = site.alice.ask("rollout", &name, json!({})).await.ok();
    assert_has(&admin.reread(&rollout).await["survey"]["refused"], "2 of 3 fit");
    site.app.grant(&rollout).await;
    comes_back_with(&root, &name, 2).await;
}

fn guardrail(group: &str, resource: &str, operation: &str, expression: &str) -> Value {
    let rule = json!({"apiGroups": [group], "apiVersions": ["*"], "operations": [operation], "resources": [resource]});
    let check = json!({"expression": expression, "message": "It names no team"});
    json!({"policy": {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}})
}

const HAS_A_TEAM: &str = "'team' in object.metadata.?labels.orValue({})";

#[tokio::test]
async fn a_guardrail_for_updates_says_what_can_no_longer_be_done() {
    let (site, cluster) = Site::on(NEW).await;
    let (admin, alice) = (&site.app.admin, cluster.user("alice", &[]));
    let name = site.namespace_on(cluster, json!({})).await;
    alice.create(deployment(&name, "web", 1, json!({}))).await;
    admin
        .put("/guardrails/teams", guardrail("apps", "deployments", "UPDATE", HAS_A_TEAM))
        .await
        .ok();
    let refused = ["change", "restart", "delete_in_foreground"];
    let wanted =
        json!({"checked": 1, "failing": 1, "items": [{"name": "web", "refused": refused}]});
    assert_includes(&admin.get("/guardrails/teams/impact").await.ok(), wanted);

    let profile = admin.get(&at(&name)).await.ok()["profile"].take();
    site.profile(profile.as_str().unwrap(), json!({"guardrails": {"teams": "deny"}})).await;
    site.change("rollout", &name, json!({})).await;
    eventually("the guardrail is in force", async || {
        let ran =
            alice.run(&format!("-n {name} annotate deployment web a=b --dry-run=server")).await;
        ran.stderr.contains("It names no team").then_some(()).ok_or(ran.stdout)
    })
    .await;
    alice
        .run(&format!("-n {name} rollout restart deployment web"))
        .await
        .refused("It names no team");
    alice
        .run(&format!("-n {name} delete deployment web --cascade=foreground --wait=false"))
        .await
        .ok();
    alice.sees(&format!("-n {name} replicasets"), Value::Null).await;
    let left = alice.get(&format!("-n {name} deployment web")).await;
    assert_eq!(left["metadata"]["finalizers"], json!(["foregroundDeletion"]));
}

#[tokio::test]
async fn the_guardrail_editor_shows_slips_and_leaseholds_own_objects() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (&site.app.admin, site.namespace_on(cluster, json!({})).await);
    let put = async |spec: Value| admin.put("/guardrails/teams", spec).await;
    put(guardrail("", "resourcequotas", "CREATE", HAS_A_TEAM)).await.ok();
    let impact = admin.get("/guardrails/teams/impact").await.ok();
    assert_includes(
        &impact,
        json!({"failing_managed": 1, "items": [{"name": "leasehold", "managed": true}]}),
    );

    let singular = put(guardrail("apps", "deployment", "CREATE", "true")).await.ok();
    assert_has(&singular["warnings"], "has deployment in the API group");
    let mut mistyped = guardrail("", "pods", "CREATE", "object.metadata.name in params.names");
    mistyped["params"] = json!({"nmaes": []});
    assert_has(&put(mistyped).await.ok()["warnings"], "reads params.names, which is not given");
    for (expression, reason) in [("math.abs(1) == 1", "math"), ("1 + 'a' == 2", "no int + string")]
    {
        put(guardrail("", "pods", "CREATE", expression)).await.refused(422, reason);
    }

    let labelled = "namespaceObject.metadata.labels['leasehold.dev/tenant'] == 'search'";
    let trial = json!({"guardrail": guardrail("", "pods", "CREATE", labelled), "object": pod(&name, "a", json!({})).to_string()});
    let tried = admin.post("/guardrail-trials", trial).await.ok();
    assert_includes(&tried["objects"], json!([{"matched": true, "failures": []}]));
}

#[tokio::test]
async fn a_stored_guardrail_that_kubernetes_would_refuse_is_flagged_and_still_runs() {
    let (site, cluster) = Site::guarded(OLD).await;
    let (admin, spec) = (&site.app.admin, guardrail("", "pods", "CREATE", "1 == 2"));
    admin.put("/guardrails/old", spec).await.ok();
    let sql = "insert into guardrails (name, revision, spec)
        select name, 2, replace(spec::text, '1 == 2', 'math.abs(-1) == 2')::jsonb
        from guardrails where name = 'old'";
    sqlx::query(sql).execute(&mut site.app.database().await).await.unwrap();
    let stored = admin.get("/guardrails/old").await.ok();
    assert_has(&stored["warnings"], "Only Leasehold's webhook can run this");

    let name = site.namespace_on(cluster, json!({"guardrails": {"old": "deny"}})).await;
    let alice = cluster.user("alice", &[]);
    alice.comes_to(&pod(&name, "a", json!({})), Some("It names no team")).await;
}
