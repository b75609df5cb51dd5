//! A chart goes through helm, `narrow` and kubectl, and its operator then runs under the narrowed
//! account.

use std::{process::Stdio, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::{Controller, controller::Action, watcher},
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{
    Cluster, NEW, assert_has, eventually,
    manifests::fixture,
    program::{self, LEASEHOLD},
    unique,
};

const PIPELINE: &str = r#""$HELM" template greeter "$CHART" --namespace "$OWN" --include-crds \
    | "$LEASEHOLD" narrow - --namespace "$GRANTED" | "$KUBECTL" apply -f -"#;

#[tokio::test]
async fn a_narrowed_chart_installs_and_its_operator_reconciles_only_where_granted() {
    let cluster = Cluster::shared(NEW).await;
    let helm = leasehold::sandbox::install(&["kubernetes-helm"]).await.unwrap();
    let (admin, [own, granted, next_door]) =
        (cluster.admin(), ["greeter", "granted", "next-door"].map(unique));
    for namespace in [&own, &granted, &next_door] {
        admin.run(&format!("create namespace {namespace}")).await.ok();
    }
    let home = tempfile::tempdir().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", PIPELINE]).envs([
        ("OWN", &own),
        ("GRANTED", &granted),
        ("CHART", &fixture("chart")),
    ]);
    shell
        .env("HELM", helm.bin("helm"))
        .env("LEASEHOLD", LEASEHOLD)
        .env("KUBECTL", cluster.plane.kubectl());
    program::run(
        shell.env("KUBECONFIG", cluster.plane.admin_kubeconfig()).env("HOME", home.path()),
        "",
    )
    .await
    .ok();
    admin.run("wait --for=condition=Established crd/greetings.greeter.example").await.ok();

    // No kubelet runs the pod, so its process is started here, with the pod's token and the pod's
    // variables.
    let mut kubeconfig: Value =
        serde_json::from_str(&admin.run("config view --raw -o json").await.ok()).unwrap();
    kubeconfig["users"][0]["user"] =
        json!({"token": admin.run(&format!("create token greeter -n {own}")).await.ok().trim()});
    let deployment = admin.get(&format!("deployment greeter -n {own}")).await;
    let variable = &deployment["spec"]["template"]["spec"]["containers"][0]["env"][0];
    let mut process = Command::new(std::env::current_exe().unwrap());
    process
        .args(["--exact", "operators_install::greeter_process", "--ignored"])
        .stdout(Stdio::null())
        .kill_on_drop(true);
    process.env("GREETER_KUBECONFIG", kubeconfig.to_string());
    let _operator = process
        .env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap())
        .spawn()
        .unwrap();

    for namespace in [&next_door, &granted] {
        let metadata = json!({"name": "hello", "namespace": namespace});
        let greeting = json!({"apiVersion": "greeter.example/v1", "kind": "Greeting", "metadata": metadata, "spec": {"to": "world"}});
        admin.apply(&greeting.to_string()).await.ok();
    }
    eventually("the greeting is answered", async || {
        let greeting = admin.get(&format!("greeting hello -n {granted}")).await;
        (greeting["status"]["answered"] == true).then_some(()).ok_or(greeting.to_string())
    })
    .await;
    assert_eq!(
        admin.get(&format!("configmap hello -n {granted}")).await["data"]["text"],
        "Hello, world"
    );
    assert_eq!(admin.get(&format!("configmap hello -n {next_door}")).await, Value::Null);

    let operator = cluster.with_kubeconfig(&kubeconfig.to_string());
    operator
        .run(&format!("get secrets -n {next_door}"))
        .await
        .refused("cannot list resource \"secrets\"");
    operator.run("get greetings --all-namespaces").await.refused("at the cluster scope");
    operator
        .run(&format!("label namespace {granted} a=b"))
        .await
        .refused("cannot patch resource \"namespaces\"");
    assert_has(operator.run("annotate crd greetings.greeter.example a=b").await.ok(), "annotated");
}

/// The operator itself: the test above runs this binary again to have it in a process of its own.
#[tokio::test]
#[ignore = "a process that another test starts"]
async fn greeter_process() {
    let Ok(kubeconfig) = std::env::var("GREETER_KUBECONFIG") else { return };
    leasehold::install_crypto();
    let kubeconfig = Kubeconfig::from_yaml(&kubeconfig).unwrap();
    let config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    let client = Client::try_from(config).unwrap();
    let namespaces = std::env::var("WATCH_NAMESPACES").unwrap();
    let controllers = namespaces.split(',').map(|namespace| {
        let greetings =
            Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &greeting_kind());
        Controller::new_with(greetings, watcher::Config::default(), greeting_kind())
            .owns(
                Api::<ConfigMap>::namespaced(client.clone(), namespace),
                watcher::Config::default(),
            )
            .run(
                answer,
                |_, _, _| Action::requeue(Duration::from_secs(1)),
                Arc::new(client.clone()),
            )
            .for_each(async |_| {})
    });
    // It ends by itself if the test that started it is killed.
    let _ = tokio::time::timeout(Duration::from_secs(300), futures::future::join_all(controllers))
        .await;
}

fn greeting_kind() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("greeter.example", "v1", "Greeting"))
}

async fn answer(greeting: Arc<DynamicObject>, client: Arc<Client>) -> kube::Result<Action> {
    let (name, namespace, client) =
        (greeting.name_any(), greeting.namespace().unwrap(), Client::clone(&client));
    let answer = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": name, "ownerReferences": [greeting.controller_owner_ref(&greeting_kind())]},
        "data": {"text": format!("Hello, {}", greeting.data["spec"]["to"].as_str().unwrap_or_default())},
    });
    let answers = Api::<ConfigMap>::namespaced(client.clone(), &namespace);
    answers.patch(&name, &PatchParams::apply("greeter"), &Patch::Apply(answer)).await?;
    let greetings = Api::<DynamicObject>::namespaced_with(client, &namespace, &greeting_kind());
    greetings
        .patch_status(
            &name,
            &PatchParams::default(),
            &Patch::Merge(json!({"status": {"answered": true}})),
        )
        .await?;
    Ok(Action::await_change())
}
