//! Servers with their webhooks on, the examples beside the shipped guardrails, and dry runs on a
//! real cluster.

use leasehold::{
    cluster::{Client, DryRun},
    domain::{
        admission::Identity,
        clusters::Credential,
        manifest::{Object, items},
        yaml,
    },
    sandbox::free_port,
};
use serde_json::{Value, json};

use super::{Cluster, Site, TestApp, cluster::Kubectl, eventually, workloads};

pub fn webhook_address() -> String {
    format!("127.0.0.1:{}", free_port().unwrap())
}

impl Site {
    /// With its webhooks on.
    pub async fn guarded(version: &str) -> (Site, &'static Cluster) {
        let address = webhook_address();
        let settings = [("LEASEHOLD_WEBHOOK_LISTEN", address.as_str())];
        let (app, cluster) = tokio::join!(
            TestApp::start_with(free_port().unwrap(), &settings),
            Cluster::shared(version)
        );
        (app.with_tenants(cluster).await, cluster)
    }

    /// Stores `small` with `fields` over it, under `name`.
    pub async fn profile(&self, name: &str, fields: Value) {
        let mut spec = self.app.admin.get("/profiles/small").await.ok()["spec"].take();
        json_patch::merge(&mut spec, &fields);
        self.app.admin.put(&format!("/profiles/{name}"), spec).await.ok();
    }

    /// A namespace on a profile of its own that admits pods.
    pub async fn namespace_on(&self, cluster: &Cluster, fields: Value) -> String {
        let profile = super::unique("profile");
        self.profile(&profile, fields).await;
        let name = self.namespace_with(json!({"profile": profile})).await;
        let quota = format!("-n {name} quota leasehold");
        cluster.admin().sees(&quota, json!({"status": {"used": {"pods": "0"}}})).await;
        let has_token = async || {
            let account = cluster.admin().get(&format!("-n {name} serviceaccount default")).await;
            let old = cluster.admin().get(&format!("namespace {name}")).await["metadata"]["labels"]
                ["kubernetes.io/metadata.name"]
                .is_null();
            (account.is_object() && (!old || account["secrets"].is_array()))
                .then_some(())
                .ok_or(account.to_string())
        };
        eventually("the namespace has its ServiceAccount", has_token).await;
        name
    }

    /// Lifts a guardrail for the rest of a test.
    pub async fn lift(&self, namespace: &str, guardrail: &str) {
        self.change("exception", namespace, json!({"guardrail": guardrail, "expires_in": "1h"}))
            .await;
    }
}

impl Kubectl {
    /// Waits until a dry run of `object` is refused with these words, or with none, until it is
    /// admitted.
    pub async fn comes_to(&self, object: &Value, refusal: Option<&str>) {
        eventually(&format!("the verdict is {refusal:?}"), async || {
            let ran = self
                .run_with(
                    &["create", "--dry-run=server", "--validate=false", "-f", "-"],
                    &object.to_string(),
                )
                .await;
            let fits = refusal.map_or(ran.status == Some(0), |words| {
                ran.status != Some(0) && ran.stderr.contains(words)
            });
            fits.then_some(()).ok_or(format!("{ran:?}"))
        })
        .await;
    }
}

/// Asks a real API server about objects, as alice.
pub struct DryRuns(Client);

impl DryRuns {
    pub async fn on(cluster: &Cluster) -> Self {
        Self(
            Client::connect(&Credential::from_kubeconfig(&cluster.account).unwrap()).await.unwrap(),
        )
    }

    pub async fn of(&self, object: &Value, namespace: &str) -> DryRun {
        let object = Object::new(object.clone(), None).unwrap();
        self.0.dry_run_as(&Identity::new("alice", []), &object, namespace).await.unwrap()
    }
}

pub fn service(namespace: &str, name: &str, mut spec: Value) -> Value {
    spec["ports"] = json!([{"port": 80}]);
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub const WORKLOADS: [&str; 8] = [
    "Deployment",
    "Pod",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
];

/// An object of `kind` that runs the pod of a `Deployment`.
pub fn as_kind(mut deployment: Value, kind: &str) -> Value {
    let mut spec = deployment["spec"].take();
    let mut template = spec["template"].clone();
    let (version, spec) = match kind {
        "Pod" => {
            json_patch::merge(&mut deployment["metadata"], &template["metadata"]);
            ("v1", template["spec"].take())
        }
        "Job" | "CronJob" => {
            template["spec"]["restartPolicy"] = "Never".into();
            let job = json!({"template": template, "parallelism": spec["replicas"]});
            (
                "batch/v1",
                if kind == "Job" {
                    job
                } else {
                    json!({"schedule": "@daily", "jobTemplate": {"spec": job}})
                },
            )
        }
        "ReplicationController" => {
            ("v1", json!({"template": template, "replicas": spec["replicas"]}))
        }
        "DaemonSet" => ("apps/v1", json!({"template": template, "selector": spec["selector"]})),
        _ => ("apps/v1", spec.take()),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": deployment["metadata"], "spec": spec})
}

/// Each example of a shipped guardrail, with the words of its refusal if it fails.
///
/// One gives a whole `object`, or what a Deployment has in its `workload` spec, pod `metadata`,
/// `pod` spec or `container`.
pub fn examples(guardrail: &str, namespace: &str) -> Vec<(Value, Option<String>)> {
    let path = format!("{}/guardrails/{guardrail}/examples.yaml", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path)
        .unwrap()
        .replace(".team.example", &format!(".{namespace}.example"));
    let file = yaml::read(&text).unwrap().remove(0);
    assert!(
        !items(&file["pass"]).is_empty() && !items(&file["fail"]).is_empty(),
        "{guardrail} lacks examples"
    );
    let build = |example: &Value| {
        let mut object = workloads::deployment(namespace, "example", 1, json!({}));
        object["spec"]["template"]["spec"]["containers"][0]["image"] =
            "registry.example.com/app:1".into();
        let parts = [
            ("workload", "/spec"),
            ("metadata", "/spec/template/metadata"),
            ("pod", "/spec/template/spec"),
            ("container", "/spec/template/spec/containers/0"),
        ];
        for (part, at) in parts.into_iter().filter(|(part, _)| example[part].is_object()) {
            json_patch::merge(object.pointer_mut(at).unwrap(), &example[part]);
        }
        if example["object"].is_object() {
            object = json!({"metadata": object["metadata"]});
            json_patch::merge(&mut object, &example["object"]);
        }
        (object, example["because"].as_str().map(String::from))
    };
    items(&file["pass"]).iter().chain(items(&file["fail"])).map(build).collect()
}
