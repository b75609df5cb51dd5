//! Connections, egress, and a tenant's own NetworkPolicies, on real clusters.

use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Pages, Site, assert_has, eventually,
    shortcuts::{assert_includes, at},
};

async fn of_payments(site: &Site) -> String {
    let request = site.bob.ask_namespace(json!({"tenant": "payments"})).await.ok();
    site.app.grant(&request).await["namespace"].as_str().unwrap().into()
}

/// Waits until a namespace has this many policies of connections, and returns their specs.
async fn connection_policies(cluster: &Cluster, namespace: &str, count: usize) -> Vec<Value> {
    eventually(&format!("{namespace} has {count} policies of connections"), async || {
        let list = cluster.admin().get(&format!("-n {namespace} networkpolicies")).await;
        let mut all = list["items"].as_array().cloned().unwrap_or_default();
        all.retain(|it| {
            it["metadata"]["name"].as_str().unwrap().starts_with("leasehold-connection")
        });
        let specs: Vec<_> = all.iter().map(|policy| policy["spec"].clone()).collect();
        if specs.len() == count { Ok(specs) } else { Err(json!(specs).to_string()) }
    })
    .await
}

fn policy(namespace: &str, mut spec: Value) -> Value {
    spec["podSelector"] = json!({});
    let metadata = json!({"name": "own", "namespace": namespace});
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec})
}

fn named(namespace: &str) -> Value {
    json!([{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}])
}

async fn a_policy_reaches_only_what_was_approved(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let alice = cluster.user("alice", &[]);
    let egress =
        json!({"egress": {"cidrs": ["10.20.0.0/16", "fd00::/8"], "namespaces": ["default"]}});
    let (own, peer) = (site.namespace_on(cluster, egress).await, of_payments(&site).await);
    let limit = format!("-n {own} networkpolicy leasehold-egress");
    let dns = json!({"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]});
    assert_eq!(cluster.admin().get(&limit).await["spec"]["egress"][0], dns);
    alice.run(&format!("delete {limit}")).await.refused("managed by Leasehold");
    let label = json!({"metadata": {"labels": {"kubernetes.io/metadata.name": "default"}}});
    cluster.admin().sees("namespace default", label).await;

    let block = |cidr: &str| json!({"egress": [{"to": [{"ipBlock": {"cidr": cidr}}]}]});
    let to_peer = |port: u16| json!({"egress": [{"to": named(&peer), "ports": [{"port": port}]}]});
    for (spec, refusal) in [
        (json!({"ingress": [{}]}), Some("networkPolicy.allowExternal=false")),
        (json!({"ingress": [{"ports": [{"port": 80}]}]}), Some("ingress from anywhere")),
        (json!({"egress": [{}]}), Some("egress to anywhere")),
        (json!({"policyTypes": ["Ingress", "Egress"]}), None),
        (json!({"ingress": [{"from": [{"podSelector": {"matchLabels": {"a": "b"}}}]}]}), None),
        (
            json!({"ingress": [{"from": named(&own)}], "egress": [dns, {"to": named("default")}]}),
            None,
        ),
        (block("10.20.3.0/24"), None),
        (block("fd00::/8"), None),
        (block("10.20.0.0/15"), Some("the addresses 10.20.0.0/15")),
        (block("10.21.0.0/24"), Some("the addresses 10.21.0.0/24")),
        (to_peer(443), Some("on ports 443 is not approved")),
    ] {
        alice.comes_to(&policy(&own, spec), refusal).await;
    }

    let refused = alice.apply(&policy(&own, to_peer(443)).to_string()).await;
    site.alice.post(&format!("{}/denials", at(&own)), json!({"text": refused.stderr})).await.ok();
    let remedy = json!({"remedy": {"kind": "connection", "to": peer, "ports": [443]}});
    let denial = site.alice.finds(&format!("/denials?namespace={own}"), remedy).await;
    let fix = site
        .alice
        .post(&format!("/denials/{}/request", denial["id"]), json!({"reason": "Prices"}))
        .await
        .ok();
    site.bob.approve(&fix).await.ok();
    site.app.grant(&fix).await;
    let sent = connection_policies(cluster, &own, 1).await;
    assert_includes(&sent[0], json!({"egress": [{"ports": [{"port": 443, "protocol": "TCP"}]}]}));
    alice.comes_to(&policy(&own, to_peer(443)), None).await;
    alice.comes_to(&policy(&own, to_peer(444)), Some("on ports 444 is not approved")).await;

    cluster.admin().create(policy(&own, json!({"ingress": [{}]}))).await;
    let opened = json!({"inward": {"limited": true, "open_to_all": true}, "outward": {"limited": true, "open_to_all": false}});
    site.alice.sees(&at(&own), json!({"network": opened})).await;
    let page = Pages::of(&site.app.url, "alice").await.get(&at(&own)).await;
    assert_has(page.texts("#inward").concat(), "A policy that Leasehold did not make opens this");
    assert_has(page.texts("#outward").concat(), &format!("all pods of {peer} (tenant payments)"));

    alice.run(&format!("-n {own} delete networkpolicy own")).await.ok();
    alice.create(policy(&own, to_peer(443))).await;
    site.bob.delete(&format!("{}/grants/{}", at(&peer), fix["id"])).await.ok();
    connection_policies(cluster, &own, 0).await;
    let trimmed = cluster.admin().get(&format!("-n {own} networkpolicy own")).await;
    assert_eq!(trimmed["spec"]["egress"], Value::Null);
}

#[tokio::test]
async fn a_policy_reaches_only_what_was_approved_on_the_newest_cluster() {
    Box::pin(a_policy_reaches_only_what_was_approved(NEW)).await;
}

#[tokio::test]
async fn a_policy_reaches_only_what_was_approved_on_the_oldest_cluster() {
    Box::pin(a_policy_reaches_only_what_was_approved(OLD)).await;
}

#[tokio::test]
async fn the_receivers_owner_must_agree_and_either_side_can_end_it() {
    let (site, cluster) = Site::start().await;
    let admin = &site.app.admin;
    let (own, peer) = (site.namespace("shop").await, of_payments(&site).await);
    admin
        .put("/workflows/free", json!({"match": {"kinds": ["connection"]}, "stages": []}))
        .await
        .ok();
    let ask = async |fields: Value| site.carol.ask("connection", &own, fields).await;
    for (fields, field, reason) in [
        (json!({"to": "kube-system", "ports": [1]}), "to", "No tenant has a namespace"),
        (json!({"to": own, "ports": [1]}), "to", "reach each other already"),
        (json!({"to": peer, "ports": []}), "ports", "from 1 to 32"),
        (json!({"to": peer, "ports": [65536]}), "ports", "is no port"),
    ] {
        ask(fields).await.refused_at(422, field, reason);
    }

    let request = ask(json!({"to": peer, "ports": [5432]})).await.ok();
    admin.approve(&request).await.refused(403, "Tenant payments");
    site.alice.approve(&request).await.refused(403, "Tenant payments");
    site.bob.finds("/requests?waiting=me", json!({"id": request["id"]})).await;
    site.bob.approve(&request).await.ok();
    site.carol.wait_for(&request, "applied").await;
    let from = json!([{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": own, "leasehold.dev/tenant": "search"}}}]);
    let received = connection_policies(cluster, &peer, 1).await;
    assert_includes(&received[0], json!({"ingress": [{"from": from, "ports": [{"port": 5432}]}]}));
    connection_policies(cluster, &own, 0).await;
    let listed = json!({"connections": [{"request": request["id"], "ports": [5432]}]});
    assert_includes(&site.bob.get(&at(&peer)).await.ok(), listed.clone());
    assert_includes(&site.carol.get(&at(&own)).await.ok(), listed);
    site.bob.finds("/access", json!({"subject": own, "role": "connect on TCP 5432"})).await;

    let revoke = |namespace: &str| format!("{}/grants/{}", at(namespace), request["id"]);
    site.carol.delete(&revoke(&own)).await.refused(403, "Only an owner");
    let pages = Pages::of(&site.app.url, "alice").await;
    let css = format!("#revoke-{}", request["id"]);
    let question = pages.question(&at(&own), &css, "connection=on").await;
    assert_has(question.texts("#confirmation").concat(), "ends, in both namespaces");
    site.alice.delete(&revoke(&own)).await.ok();
    connection_policies(cluster, &peer, 0).await;
    assert_eq!(site.bob.get(&at(&peer)).await.ok()["connections"], json!([]));

    let timed = ask(json!({"to": peer, "ports": [1], "expires_in": "2s"})).await.ok();
    site.bob.approve(&timed).await.ok();
    site.carol
        .sees(&format!("/requests/{}", timed["id"]), json!({"ending": {"state": "ended"}}))
        .await;
    connection_policies(cluster, &peer, 0).await;

    let invited = site
        .bob
        .ask("connection", &peer, json!({"tenant": "payments", "from": own, "ports": [2]}))
        .await
        .ok();
    site.alice.approve(&invited).await.ok();
    connection_policies(cluster, &peer, 1).await;
    let pending = ask(json!({"to": peer, "ports": [3]})).await.ok();
    admin
        .put("/workflows/moves", json!({"match": {"kinds": ["transfer"]}, "stages": []}))
        .await
        .ok();
    let moved =
        admin.ask("transfer", &peer, json!({"tenant": "payments", "to": "search"})).await.ok();
    assert_has(&moved["details"], &own);
    connection_policies(cluster, &peer, 0).await;
    assert_eq!(site.alice.get(&at(&own)).await.ok()["connections"], json!([]));
    site.carol.wait_for(&pending, "withdrawn").await;
}
