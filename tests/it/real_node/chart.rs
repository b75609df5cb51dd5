//! The Dockerfile's image under the chart, from its install to a rolling upgrade under load.

use std::{cell::Cell, time::Duration};

use leasehold::{
    domain::manifest::{items, text},
    sandbox::{Prefix, install},
};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};

use super::{BUSYBOX, image, running, sleepers};
use crate::support::{
    Api,
    api::Reply,
    app::{PASSWORD, SECRET_KEY},
    assert_has,
    cluster::Kubectl,
    eventually,
    gateway::Kube,
    helm::{self, helm},
    unique, workloads,
};

const HOME: &str = "leasehold-system";
const GATEWAY: &str = "10.89.0.200";
/// So that the load ends even if the upgrade does not.
const MOST_ROUNDS: usize = 1000;

async fn postgres() -> Prefix {
    install(&["postgresql=17"]).await.unwrap()
}

#[tokio::test]
#[ignore = "needs a node, and Debian's buildah and mmdebstrap"]
async fn the_chart_runs_the_image_and_is_upgraded_without_a_failed_call() {
    let Some(node) = super::node().await else { return };
    helm::installed().await;
    let dir = tempfile::tempdir().unwrap();
    for archive in
        image::of_the_dockerfile(dir.path(), &["local/leasehold:1", "local/leasehold:2"]).await
    {
        node.load_archive(&archive).unwrap();
    }
    super::tell_story(&node, "chart").await;
}

/// Runs this machine's own copy of Postgres in a pod, and returns its URL.
async fn database(root: &Kubectl) -> String {
    let programs = postgres().await;
    let script = format!(
        "cd {}/bin && ./initdb --no-sync --auth=trust --username=leasehold -E UTF8 /tmp/data \
         && echo host all all all trust >> /tmp/data/pg_hba.conf \
         && exec ./postgres -D /tmp/data -h '*' -c fsync=off",
        programs.path().display()
    );
    let paths = [programs.path().to_str().unwrap(), "/lib", "/lib64", "/etc/passwd"];
    let named = || paths.iter().enumerate().map(|(index, path)| (format!("host-{index}"), path));
    let mounts: Vec<_> =
        named().map(|(name, path)| json!({"name": name, "mountPath": path})).collect();
    let volumes: Vec<_> =
        named().map(|(name, path)| json!({"name": name, "hostPath": {"path": path}})).collect();
    let container = json!({
        "name": "postgres", "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts,
        "securityContext": {"runAsUser": 65534}, "readinessProbe": {"tcpSocket": {"port": 5432}, "periodSeconds": 1},
    });
    root.create(sleepers(
        "default",
        "postgres",
        json!({"containers": [container], "volumes": volumes}),
    ))
    .await;
    root.run("expose deployment postgres --port 5432").await.ok();
    root.run("rollout status deployment/postgres --timeout 120s").await.ok();
    "postgres://leasehold@postgres.default.svc/postgres".into()
}

async fn address_of(root: &Kubectl, service: &str) -> String {
    text(&root.get(&format!("-n {HOME} service {service}")).await["spec"]["clusterIP"]).into()
}

/// kube-proxy writes a Service's rules some time after its pods are ready, and no object says when.
async fn services_are_routed(root: &Kubectl) {
    let services = root.get(&format!("-n {HOME} services")).await;
    for service in items(&services["items"]) {
        for port in items(&service["spec"]["ports"]) {
            let address = format!("{}:{}", text(&service["spec"]["clusterIP"]), port["port"]);
            eventually(&format!("{address} takes connections"), async || {
                // Until then, a connection is refused or gets no answer at all.
                let attempt = timeout(Duration::from_secs(1), TcpStream::connect(&address)).await;
                let answer = attempt.map_err(|elapsed| elapsed.to_string())?;
                answer.map_err(|error| error.to_string())
            })
            .await;
        }
    }
}

#[tokio::test]
#[ignore = "the test above runs it on its node's network"]
async fn story_process() {
    let root = super::admin().await;
    root.run(&format!("create namespace {HOME}")).await.ok();
    root.run(&format!("label namespace {HOME} pod-security.kubernetes.io/enforce=restricted"))
        .await
        .ok();
    let values = json!({
        "image": {"repository": "local/leasehold", "tag": "1"},
        "database": {"url": database(&root).await}, "secretKey": {"value": SECRET_KEY},
        "gateway": {"url": format!("https://{GATEWAY}")},
    });
    let release = format!("leasehold . --namespace={HOME} --wait --timeout=5m");
    helm(&format!("install {release}"), Some(values), Some(&root.kubeconfig)).await.ok();
    // As a load balancer before the gateway's Service would be.
    let balancer = format!(
        "-n {HOME} expose deployment leasehold --name balancer --cluster-ip {GATEWAY} --port 443 --target-port gateway"
    );
    root.run(&balancer).await.ok();
    let bootstrap =
        ["-n", HOME, "exec", "-i", "deployment/leasehold", "--", "leasehold", "bootstrap", "admin"];
    assert_has(root.run_with(&bootstrap, PASSWORD).await.ok(), "Created the admin");
    let probe =
        format!("-n {HOME} exec deployment/leasehold -- leasehold probe http://127.0.0.1:8080");
    root.run(&format!("{probe}/readyz")).await.ok();
    root.run(&format!("{probe}/api/v1/me")).await.refused("401");

    services_are_routed(&root).await;
    let url = format!("http://{}", address_of(&root, "leasehold").await);
    let admin = Api::sign_in(&url, "admin", PASSWORD).await;
    let namespace = first_namespace(&admin).await;
    root.create(sleepers(&namespace, "web", json!({}))).await;
    assert_eq!(running(&root, &namespace, "web").await["metadata"]["labels"]["tier"], "shared");
    for name in ["webhook", "gateway", "guardrails", "rights"] {
        admin.finds("/clusters/main/doctor", json!({"name": name, "state": "passed"})).await;
    }
    admin.finds("/doctor", json!({"name": "gateway", "state": "passed"})).await;

    let is_upgrading = Cell::new(true);
    let upgrade = async {
        let line = format!("upgrade {release} --reuse-values --set-string=image.tag=2");
        helm(&line, None, Some(&root.kubeconfig)).await.ok();
        root.sees(&format!("-n {HOME} pods"), json!({"items": [{}, {}]})).await;
        is_upgrading.set(false);
    };
    let (kube, mut grants) = (admin.through_gateway().await, Vec::new());
    let load = async {
        while is_upgrading.get() && grants.len() < MOST_ROUNDS {
            grants.push(one_round(&admin, &kube, &namespace).await);
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::join!(upgrade, load);
    for request in &grants {
        admin.wait_for(request, "applied").await;
    }
    for pod in items(&root.get(&format!("-n {HOME} pods")).await["items"]) {
        assert_eq!(pod["spec"]["containers"][0]["image"], "local/leasehold:2");
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    }
}

/// Its pods are refused whenever the webhook does not answer.
async fn first_namespace(admin: &Api) -> String {
    let cluster = json!({"name": "main", "context": "in-cluster", "gateway": true, "webhooks": {"mutation_failure": "Fail"}});
    assert_eq!(admin.post("/clusters", cluster).await.ok()["warnings"], json!([]));
    admin.post("/tenants", json!({"name": "search", "owners": ["admin"], "budget": {}})).await.ok();
    admin
        .put("/workflows/at-once", json!({"match": {}, "stages": [], "allow_self_approval": true}))
        .await
        .ok();
    let mut profile = admin.get("/profiles/small").await.ok()["spec"].take();
    profile["pod_defaults"] = json!({"labels": {"tier": "shared"}});
    admin.put("/profiles/small", profile).await.ok();
    let request = admin.wait_for(&admin.ask_namespace(json!({})).await.ok(), "applied").await;
    text(&request["namespace"]).into()
}

/// A request over REST, and a pod through the gateway and the webhook. Returns the request.
async fn one_round(admin: &Api, kube: &Kube, namespace: &str) -> Value {
    let pod = workloads::pod(namespace, "tried", json!({}));
    let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    let made = Reply::to(kube.request(reqwest::Method::POST, &path).json(&pod)).await.ok();
    assert_eq!(made["metadata"]["labels"]["tier"], "shared");
    admin.ask("access", namespace, json!({"subject": unique("kim"), "role": "view"})).await.ok()
}
