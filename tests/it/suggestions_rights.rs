//! Suggestions to revoke a grant and to narrow an operator, and the requests that do so.

use serde_json::{Value, json};
use sqlx::Executor;

use crate::support::{
    NEW, Site, assert_has, assert_includes, at,
    audit::{forbidden, lines},
    eventually,
    operator::TestOperator,
    past::{DAY, allowed, path_of},
    subject, unique,
};

fn summaries(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|it| it["summary"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_grant_is_unused_only_for_the_time_that_the_log_covers() {
    let (site, cluster) = Site::start().await;
    let name = site.namespace("lent").await;
    let [idle, busy] = [unique("idle"), unique("busy")];
    for subject in [subject(&idle), subject(&busy), json!("group:on-call")] {
        site.change("access", &name, json!({"subject": subject, "role": "view"})).await;
    }
    site.log_between("list", 50, 45).await;
    site.log_between("list", 20, 0).await;
    site.age_grants(60).await;
    let list = site.search().await;
    assert_eq!(summaries(&list), [""; 0], "25 of the 60 days are covered");
    assert_has(&list["missing"], "covers 25 days so far");

    site.log_between("list", 45, 33).await;
    let calls = [
        // Without it the gap is 13 days to the second, and its wording depends on the test's speed.
        allowed("olga", "list", "configmaps", "other", 33 * DAY - 10),
        allowed(&busy, "list", "pods", &name, 3 * DAY),
        forbidden(&idle, "delete", "pods", &name),
    ];
    site.app.admin.ship(lines(&calls)).await.ok();
    let late = unique("late");
    site.change("access", &name, json!({"subject": subject(&late), "role": "view"})).await;
    let list = site.search().await;
    assert_eq!(summaries(&list), [format!("Revoke the role view from {idle} in {name}")]);
    let found = &list["items"][0];
    assert_eq!(found["evidence"]["observed"]["seconds"].as_i64().unwrap() / 86_400, 37);

    let request = site.alice.post(&path_of(found, "request"), json!({})).await.ok();
    assert_has(&request["details"], "Gaps of 12 days are not covered");
    let user = cluster.user(&idle, &[]);
    user.run(&format!("-n {name} get pods")).await.ok();
    let logged = eventually("the call is logged", async || {
        Some(cluster.audit_log(&idle))
            .filter(|log| log.contains(r#""verb":"list""#))
            .ok_or("no".into())
    });
    site.app.admin.ship(logged.await).await.ok();
    site.app.admin.approve(&request).await.refused(409, "no longer holds");

    // As an ordinary request it needs no evidence.
    let by_hand = site.carol.ask("revoke", &name, json!({"grant": request["grant"]})).await.ok();
    assert_includes(&by_hand["changes"], json!([{"action": "remove"}]));
    site.app.grant(&by_hand).await;
    user.loses(&format!("list pods -n {name}")).await;
    let twice = site.alice.ask("revoke", &name, json!({"grant": request["grant"]})).await;
    twice.refused_at(422, "grant", "has no grant that request");
}

#[tokio::test]
async fn without_a_log_the_gateway_judges_only_its_own_callers_and_says_so() {
    let (site, _) = Site::with_gateway(NEW).await;
    let name = site.namespace("gated").await;
    for subject in ["bob", "no-account", "serviceaccount:robot"] {
        site.change("access", &name, json!({"subject": subject, "role": "view"})).await;
    }
    site.sampled(&name, json!({})).await;
    site.age_grants(40).await;
    let longer = "update call_coverage set coverage = jsonb_set(coverage, '{gateway,0,0}', to_jsonb(now() - interval '40 days'))";
    site.app.database().await.execute(longer).await.unwrap();
    let list = site.search().await;
    assert_eq!(summaries(&list), [format!("Revoke the role view from bob in {name}")]);
    assert_has(&list["items"][0]["evidence"]["missing"], "The gateway sees only its own callers");

    site.bob.through_gateway().await.get(&format!("/api/v1/namespaces/{name}/pods")).await.ok();
    eventually("the call counts", async || {
        let list = site.search().await;
        summaries(&list).is_empty().then_some(()).ok_or(list.to_string())
    })
    .await;
}

#[tokio::test]
async fn an_operator_loses_what_it_never_used_keeps_that_on_upgrade_and_gets_back_what_it_misses() {
    let (site, cluster) = Site::start().await;
    let (operator, name) = (TestOperator::new(), site.namespace("served").await);
    let second_admin = site.app.user("second", json!({"admin": true})).await;
    let account = operator.account();
    site.install("cache", &operator.manifest()).await;
    site.change("operator", &name, json!({"operator": "cache"})).await;
    let ship = async |calls: &[(&str, &str)]| {
        let event =
            |(verb, resource): &(&str, &str)| allowed(&account, verb, resource, &name, 35 * DAY);
        site.app.admin.ship(lines(&calls.iter().map(event).collect::<Vec<_>>())).await.ok();
    };
    site.log_between("list", 40, 0).await;
    ship(&[("list", &format!("caches.{}", operator.group))]).await;
    let list = site.search().await;
    assert_has(&list["missing"], "shows no work by the operator cache");
    ship(&[("create", "statefulsets.apps"), ("create", "services"), ("get", "pods")]).await;

    let found = site.search().await["items"][0].take();
    assert_includes(
        &found,
        json!({"kind": "narrow_operator", "operator": "cache", "tenant": null}),
    );
    let rules = found["evidence"]["rules"].as_array().unwrap();
    let resources: Vec<_> =
        rules.iter().flat_map(|rule| rule["resources"].as_array().unwrap()).collect();
    assert_eq!(
        json!(resources),
        json!(["secrets", "pods/exec", "deployments", "configmaps", "namespaces"])
    );
    assert_eq!(site.alice.items("/suggestions").await, [Value::Null; 0]);

    let request = site.app.admin.post(&path_of(&found, "request"), json!({})).await.ok();
    assert_has(&request["details"], "loses create, get on pods/exec");
    second_admin.approve(&request).await.ok();
    site.app.admin.wait_for(&request, "applied").await;
    let acting = cluster.user(&account, &[]);
    acting.loses(&format!("get secrets -n {name}")).await;
    assert!(acting.can(&format!("delete statefulsets -n {name}")).await);
    let installation = site.app.admin.get("/clusters/main/operators/cache").await.ok();
    assert!(
        installation["answers"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["allowed"] == it["expected"])
    );

    site.upload("cache", &operator.manifest().replace(":1.0", ":2.0")).await;
    let upgrade = site.ask_about("install", "cache", json!({})).await.ok();
    assert_has(&upgrade["details"], "On this cluster it is narrowed");
    site.app.grant(&upgrade).await;
    acting.run(&format!("-n {name} get secrets")).await.refused("forbidden");

    let wanted = json!({"kind": "rbac", "user": account});
    let denial =
        site.ships_until(cluster, &name, &format!("/denials?namespace={name}"), wanted).await;
    assert_has(&denial["remedy"]["text"], "taken from the operator cache when it was narrowed");
    assert_eq!(denial["remedy"]["kind"], "permission");
    let back =
        site.app.admin.post(&format!("/denials/{}/request", denial["id"]), json!({})).await.ok();
    assert_includes(&back, json!({"kind": "widen", "rules": [{"resources": ["secrets"]}]}));
    second_admin.approve(&back).await.ok();
    acting.gains(&format!("delete secrets -n {name}")).await;
    assert!(!acting.can(&format!("get configmaps -n {name}")).await);
    assert_eq!(site.alice.get(&at(&name)).await.ok()["state"], "ready");

    let never_held =
        json!({"rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["*"]}]});
    let more = site.ask_about("widen", "cache", never_held.clone()).await;
    more.refused_at(422, "rules", "This would change nothing");
    let mut by_an_owner = never_held;
    by_an_owner["operator"] = "cache".into();
    site.alice.ask("narrow", &name, by_an_owner).await.refused(403, "Only an admin");
}
