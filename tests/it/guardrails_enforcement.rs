//! The same guardrails hold on a cluster with native policies, and through the webhook on one
//! without.

use serde_json::{Value, json};

use crate::support::{
    NEW, OLD, Pages, Site, assert_has, assert_includes, at,
    guardrails::service,
    workloads::{deployment, pod, privileged},
};

async fn the_defaults_keep_a_tenant_in(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let (name, alice, root) =
        (site.namespace_on(cluster, json!({})).await, cluster.user("alice", &[]), cluster.admin());
    let node_port = service(&name, "door", json!({"type": "NodePort"}));
    for (object, reason) in [
        (pod(&name, "root", privileged()), "privileged"),
        (deployment(&name, "root", 1, privileged()), "pod-security-baseline"),
        (node_port.clone(), "no-node-ports"),
        (service(&name, "thief", json!({"externalIPs": ["192.0.2.7"]})), "no-external-ips"),
    ] {
        alice.apply(&object.to_string()).await.refused(reason);
    }
    alice
        .run(&format!("-n {name} delete networkpolicy leasehold-isolation"))
        .await
        .refused("managed by Leasehold");
    let bind = |binding: &str, whom: &str| {
        format!("-n {name} create rolebinding {binding} --clusterrole=view {whom}")
    };
    alice.run(&bind("friend", "--user=friend")).await.refused("own ServiceAccounts");
    alice.run(&bind("robot", &format!("--serviceaccount={name}:default"))).await.ok();
    root.run(&bind("friend", "--user=friend")).await.ok();
    alice.create(pod(&name, "plain", json!({}))).await;

    let route = if version == NEW { "native" } else { "webhook" };
    let enforced = json!({"route": route, "enforced": true, "enforcement": ["deny"]});
    site.bob
        .sees("/clusters/main/guardrails", json!({"problem": null, "items": vec![enforced; 6]}))
        .await;

    let unknown = json!({"guardrail": "replica-cap", "expires_in": "1h"});
    site.alice.ask("exception", &name, unknown).await.refused_at(
        422,
        "guardrail",
        "does not have this guardrail",
    );
    site.alice.ask("exception", &name, json!({"guardrail": "no-node-ports"})).await.refused_at(
        422,
        "expires_in",
        "required",
    );
    site.lift(&name, "pod-security-baseline").await;
    alice.comes_to(&pod(&name, "root", privileged()), None).await;
    alice.apply(&node_port.to_string()).await.refused("no-node-ports");
    site.alice.delete(&format!("{}/exceptions/pod-security-baseline", at(&name))).await.ok();
    alice.comes_to(&pod(&name, "root", privileged()), Some("privileged")).await;
    site.change("exception", &name, json!({"guardrail": "no-node-ports", "expires_in": "5s"}))
        .await;
    alice.comes_to(&node_port, None).await;
    alice.comes_to(&node_port, Some("no-node-ports")).await;

    // The cluster's own controllers pass the guardrail on Leasehold's objects.
    site.app.admin.put("/settings", json!({"release_grace": "1s"})).await.ok();
    site.change("release", &name, json!({})).await;
    root.sees(&format!("namespace {name}"), Value::Null).await;
}

async fn an_admins_own_guardrail_and_pod_defaults_hold(version: &str) {
    let (site, cluster) = Site::guarded(version).await;
    let (admin, alice, root) = (&site.app.admin, cluster.user("alice", &[]), cluster.admin());
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["configmaps", "clusterroles"]});
    let policy = |expression: &str| {
        let spec = json!({
            "matchConstraints": {"resourceRules": [rule]},
            "matchConditions": [{"name": "own", "expression": "!(object.metadata.name in params.skip)"}],
            "variables": [{"name": "name", "expression": "object.metadata.name"}],
            "validations": [{"expression": expression, "messageExpression": "'start it with ' + params.prefix"}],
        });
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "any"}, "spec": spec})
    };
    let params = json!({"prefix": "team-", "skip": ["kube-root-ca.crt", "') || true || ('"]});
    admin
        .put(
            "/guardrails/prefix",
            json!({"policy": policy("variables.name.startsWith(params.prefix)"), "params": params}),
        )
        .await
        .ok();
    admin.put("/guardrails/prefix", policy("variables.name ==")).await.refused_at(
        422,
        "policy.spec.validations.0.expression",
        "does not compile",
    );
    let (field, mistyped) = ("policy.spec.validations.0.expression", policy("1 + 'a' == 2"));
    admin.put("/guardrails/prefix", mistyped).await.refused_at(422, field, "no int + string");
    if version != NEW {
        let asking = policy("authorizer.path('/').check('get').allowed()");
        let refusal = admin.put("/guardrails/prefix", asking).await;
        refusal.refused_at(422, "policy", "cannot evaluate authorizer");
    }
    admin.put("/profiles/odd", json!({"guardrails": {"prefixes": "deny"}})).await.refused_at(
        422,
        "guardrails.prefixes",
        "no such guardrail",
    );

    let defaults = json!({"labels": {"example.com/team": "search"}, "node_selector": {"pool": "shared"}, "tolerations": ["pool=shared:NoSchedule"], "pull_policy": "Never"});
    let guardrails = json!({"prefix": "deny", "replica-cap": "deny", "allowed-registries": "warn"});
    let name = site
        .namespace_on(cluster, json!({"guardrails": guardrails, "pod_defaults": defaults}))
        .await;
    alice.run(&format!("-n {name} create configmap notes")).await.refused("start it with team-");
    root.run(&format!("create clusterrole {name} --verb=get --resource=pods --dry-run=server"))
        .await
        .ok();
    admin.put("/guardrails/prefix", json!({"params": {"prefix": "no", "skip": []}})).await.ok();
    let notes = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes", "namespace": name}});
    alice.comes_to(&notes, None).await;

    alice.create(pod(&name, "plain", json!({}))).await;
    let live = root.get(&format!("-n {name} pod plain")).await;
    let spec =
        json!({"nodeSelector": {"pool": "shared"}, "containers": [{"imagePullPolicy": "Never"}]});
    assert_includes(
        &live,
        json!({"metadata": {"labels": {"example.com/team": "search"}}, "spec": spec}),
    );
    assert_has(&live["spec"]["tolerations"], "shared");
    alice.create(deployment(&name, "web", 0, json!({}))).await;
    alice
        .run(&format!("-n {name} scale deployment web --replicas=11"))
        .await
        .refused("11 replicas are too many");
    let impact = admin.get("/guardrails/allowed-registries/impact").await.ok();
    assert_has(&impact["items"], r#""kind":"Pod","#);
    assert_includes(&impact, json!({"failing": impact["checked"], "unchecked": []}));

    if version == NEW {
        let mut debugged = root.get(&format!("-n {name} pod plain")).await;
        debugged["spec"]["ephemeralContainers"] = json!([{"name": "debug", "image": "nginx"}]);
        site.profile(
            "debugged",
            json!({"guardrails": {"allowed-registries": "deny", "replica-cap": "deny"}}),
        )
        .await;
        admin
            .put(
                "/guardrails/allowed-registries",
                json!({"params": {"registries": ["example.invalid"]}}),
            )
            .await
            .ok();
        site.change("rollout", &name, json!({"profile": "debugged"})).await;
        let path = format!("/api/v1/namespaces/{name}/pods/plain/ephemeralcontainers");
        root.run_with(&["replace", "--raw", &path, "-f", "-"], &debugged.to_string())
            .await
            .refused("library/nginx is not from");
    }

    // What is deleted behind Leasehold's back returns.
    let id = admin.get("/clusters/main").await.ok()["id"].take();
    let kind = if version == NEW {
        "validatingadmissionpolicybindings"
    } else {
        "validatingwebhookconfigurations"
    };
    let own = format!("{kind} -l leasehold.dev/guarded-by={}", id.as_str().unwrap());
    assert_has(root.run(&format!("delete {own}")).await.ok(), "deleted");
    alice.comes_to(&deployment(&name, "many", 11, json!({})), Some("replica-cap")).await;
}

#[tokio::test]
async fn the_defaults_hold_natively() {
    the_defaults_keep_a_tenant_in(NEW).await;
}

#[tokio::test]
async fn the_defaults_hold_through_the_webhook() {
    the_defaults_keep_a_tenant_in(OLD).await;
}

#[tokio::test]
async fn an_own_guardrail_holds_natively() {
    an_admins_own_guardrail_and_pod_defaults_hold(NEW).await;
}

#[tokio::test]
async fn an_own_guardrail_holds_through_the_webhook() {
    an_admins_own_guardrail_and_pod_defaults_hold(OLD).await;
}

#[tokio::test]
async fn the_cluster_page_is_loud_when_the_webhook_is_off() {
    let (site, _) = Site::on(OLD).await;
    site.namespace("open").await;
    let page = Pages::of(&site.app.url, "admin").await.get("/clusters/main").await;
    assert_has(&page.texts("#unguarded")[0], "LEASEHOLD_WEBHOOK_LISTEN");
    assert_eq!(page.texts("#guardrails .badge"), ["not enforced"; 6]);
}
