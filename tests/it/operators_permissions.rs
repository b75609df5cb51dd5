//! Extra rules, in a namespace or for an operator cluster-wide, with their risk in view.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, assert_includes, at, operator::TestOperator, subject};

fn rules(resource: &str, verb: &str) -> Value {
    json!([{"apiGroups": [""], "resources": [resource], "verbs": [verb]}])
}

#[tokio::test]
async fn extra_rules_hold_in_their_namespace_until_they_end() {
    let (site, cluster) = Site::start().await;
    let (own, dave) = (site.namespace("search").await, cluster.user("dave", &[]));
    let ask = async |rules: Value| {
        site.alice
            .ask("permission", &own, json!({"subject": subject("dave"), "rules": rules}))
            .await
    };
    ask(json!([])).await.refused_at(422, "rules", "Give from 1 to 50 rules");
    ask(json!([{"resources": ["pods"], "verbs": ["get"]}])).await.refused_at(
        422,
        "rules.0",
        "it has no apiGroups",
    );
    assert_has(&ask(rules("nodes", "list")).await.ok()["warnings"], "These do nothing");
    let request = ask(rules("pods/exec", "get")).await.ok();
    assert_has(&request["warnings"], "Risk, medium: dave can exec into pods");
    assert_has(&request["details"], "The extra rules allow: get on pods/exec.");
    site.app.grant(&request).await;
    let execs = format!("get pods --subresource=exec -n {own}");
    dave.gains(&execs).await;
    assert!(!dave.can(&format!("get pods -n {own}")).await);
    site.alice.delete(&format!("{}/grants/{}", at(&own), request["id"])).await.ok();
    dave.loses(&execs).await;

    site.change(
        "permission",
        &own,
        json!({"subject": subject("dave"), "rules": rules("pods", "list"), "expires_in": "1s"}),
    )
    .await;
    site.alice
        .sees(
            &at(&own),
            json!({"grants": [{"origin": "owner"}, {"origin": "member"}], "state": "ready"}),
        )
        .await;
    assert_eq!(
        cluster.admin().get(&format!("roles -n {own}")).await["items"]
            .as_array()
            .map_or(0, Vec::len),
        0
    );
}

#[tokio::test]
async fn only_an_admin_lets_rules_reach_beyond_the_namespace() {
    let ((site, cluster), operator) = (Site::start().await, TestOperator::new());
    let (own, name) = (site.namespace("search").await, &operator.name);
    site.install(name, &operator.manifest()).await;
    site.app
        .admin
        .put("/workflows/lax", json!({"match": {"kinds": ["permission"]}, "stages": []}))
        .await
        .ok();
    let relabel = site
        .carol
        .ask(
            "permission",
            &own,
            json!({"subject": subject("carol"), "rules": rules("namespaces", "patch")}),
        )
        .await
        .ok();
    assert_includes(
        &relabel,
        json!({"state": "pending", "stages": [{"approvers": {"admins": true}}]}),
    );
    assert_has(&relabel["warnings"], "Risk, high");

    let wide = json!({"subject": operator.subject(), "rules": rules("nodes", "list"), "cluster_wide": true});
    site.alice.ask("permission", &own, wide.clone()).await.refused_at(
        422,
        "cluster_wide",
        "an operator that is granted",
    );
    site.change("operator", &own, json!({"operator": name})).await;
    site.change("permission", &own, wide).await;
    let lists = format!("list nodes --as {}", operator.account());
    cluster.admin().gains(&lists).await;
    site.alice.delete(&format!("{}/operators/{name}", at(&own))).await.ok();
    cluster.admin().loses(&lists).await;
}
