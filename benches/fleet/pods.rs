//! A tenant creates pods under the default guardrails, and in the same namespace on a bare API server.

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
use kube::api::{Api, PostParams};
use serde_json::{Value, json};

use crate::{
    bare::Bare,
    judge, quantile, seconds,
    site::Site,
    stage::{Stage, settle},
};

pub const NAMESPACE: &str = "many-pods";
const WARM_UP: usize = 100;
const PODS: usize = 1000;

pub fn pod() -> Value {
    let setting = |at| json!({"name": format!("SETTING_{at}"), "value": "a value of some length"});
    let container = json!({
        "name": "app", "image": "registry.example.com/team/app:1.4.2",
        "env": (0..6).map(setting).collect::<Vec<_>>(), "ports": [{"containerPort": 8080}],
        "readinessProbe": {"httpGet": {"port": 8080}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let metadata = json!({"generateName": "app-", "labels": {"app": "app"}});
    json!({"metadata": metadata, "spec": {"containers": [container]}})
}

/// Pod Security only warns of a Deployment, so this is refused by a guardrail or not at all.
async fn is_guarded(client: &kube::Client) -> bool {
    let mut template = pod();
    template["spec"]["hostPID"] = true.into();
    let spec = json!({"selector": {"matchLabels": {"app": "app"}}, "template": template});
    let deployment = json!({"metadata": {"name": "app"}, "spec": spec});
    let deployment: Deployment = serde_json::from_value(deployment).unwrap();
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    let outcome = Api::namespaced(client.clone(), NAMESPACE).create(&dry_run, &deployment).await;
    outcome.is_err_and(|error| error.to_string().contains("host namespaces are not allowed"))
}

/// Makes a namespace with room for many pods, through Leasehold and on a bare API server.
pub async fn make_room(stage: &Stage, site: &Site) -> Bare {
    let quota = json!({"pods": 2000, "requests.cpu": 200, "requests.memory": "1Ti", "limits.memory": "1Ti"});
    let draft = json!({
        "kind": "namespace", "tenant": "team-0", "cluster": "main", "namespace": NAMESPACE,
        "profile": "small", "quota": quota, "reason": "Many pods",
    });
    site.grant(&[site.post("/requests", draft).await]).await;
    let bare = Bare::start(stage, site, NAMESPACE).await;
    bare.write(&bare.objects(NAMESPACE)).await;
    settle().await;
    bare
}

pub async fn measure(stage: &Stage) -> bool {
    let site = Site::start(stage, "pods", 1).await;
    let bare = make_room(stage, &site).await;
    let clients = [stage.plane.user("owner-0").await, bare.plane.user("owner-0").await];
    assert!(is_guarded(&clients[0]).await && !is_guarded(&clients[1]).await);

    let pod: Pod = serde_json::from_value(pod()).unwrap();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..WARM_UP + PODS {
        for (client, times) in clients.iter().zip(&mut times) {
            let pods = Api::namespaced(client.clone(), NAMESPACE);
            let create = async { pods.create(&PostParams::default(), &pod).await.unwrap() };
            times.push(seconds(create).await * 1e3);
            // The controllers' work on one pod must not fall into the other side's time.
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    }
    let [guarded, bare] = times.map(|mut times| quantile(&mut times[WARM_UP..], 0.5));
    judge(&format!("Creating a pod, {guarded:.2} ms against {bare:.2} ms"), guarded / bare, 1.15)
}
