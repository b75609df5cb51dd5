//! The demo's operator under names of its own, since CRDs and ClusterRoles belong to the whole
//! shared cluster.

use serde_json::{Value, json};

use super::{Site, api::Reply, cluster::Kubectl, unique};

pub struct TestOperator {
    /// Also that of its account, role and Deployment.
    pub name: String,
    pub home: String,
    pub group: String,
}

impl TestOperator {
    pub fn new() -> TestOperator {
        let name = unique("cache");
        TestOperator { home: format!("{name}-system"), group: format!("{name}.example.com"), name }
    }

    pub fn manifest(&self) -> String {
        let manifest = include_str!("../../../server/cli/demo/cache-operator.yaml")
            .replace("cache.example.com", &self.group);
        manifest.replace("cache-system", &self.home).replace("cache-operator", &self.name)
    }

    pub fn account(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.home, self.name)
    }

    pub fn subject(&self) -> Value {
        json!({"kind": "ServiceAccount", "name": self.name, "namespace": self.home})
    }

    pub fn resource(&self, namespace: &str) -> Value {
        json!({"apiVersion": format!("{}/v1", self.group), "kind": "Cache", "metadata": {"name": "one", "namespace": namespace}})
    }

    /// The watch list in its Deployment.
    pub async fn watches(&self, admin: &Kubectl) -> Value {
        let deployment = admin.get(&format!("deployment {} -n {}", self.name, self.home)).await;
        deployment["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"].clone()
    }
}

impl Site {
    /// Adds a manifest to the catalogue. From then on `admin` may approve their own installs.
    pub async fn upload(&self, name: &str, manifest: &str) -> Value {
        let stages = json!([{"name": "Admin", "approvers": {"admins": true}}]);
        let alone = json!({"match": {"kinds": ["install", "uninstall"]}, "stages": stages, "allow_self_approval": true});
        self.app.admin.put("/workflows/installs", alone).await.ok();
        self.app.admin.post("/operators", json!({"name": name, "manifest": manifest})).await.ok()
    }

    /// `kind` is `install` or `uninstall`.
    pub async fn ask_about(&self, kind: &str, name: &str, mut fields: Value) -> Reply {
        for (key, value) in
            [("kind", kind), ("cluster", "main"), ("operator", name), ("reason", "A test")]
        {
            fields[key] = value.into();
        }
        self.app.admin.post("/requests", fields).await
    }

    pub async fn install(&self, name: &str, manifest: &str) {
        self.upload(name, manifest).await;
        self.app.grant(&self.ask_about("install", name, json!({})).await.ok()).await;
    }
}
