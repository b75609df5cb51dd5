//! `leasehold scope` as a process, before an account that has rights in some namespaces.

use std::{path::PathBuf, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use leasehold::sandbox::{Process, free_port, scratch_dir};
use serde_json::{Value, json};

use super::{Cluster, cluster::Kubectl, eventually, gateway::Kube, program::LEASEHOLD, unique};

/// New namespaces, and a ServiceAccount in the first, which has no rights yet.
pub struct Realm {
    pub admin: Kubectl,
    pub namespaces: Vec<String>,
    token: String,
}

impl Realm {
    /// Its namespaces are in the API server's order, which is not that of their names.
    pub async fn new(cluster: &Cluster, count: usize, rules: Value) -> Realm {
        let stem = unique("scope");
        let namespaces: Vec<_> =
            (1..=count).rev().map(|n| format!("{stem}{}", "-x".repeat(n))).collect();
        let object = |kind: &str, metadata: Value| json!({"apiVersion": "v1", "kind": kind, "metadata": metadata});
        let home = &namespaces[0];
        let mut objects: Vec<_> =
            namespaces.iter().map(|name| object("Namespace", json!({"name": name}))).collect();
        objects.push(object("ServiceAccount", json!({"name": "operator", "namespace": home})));
        let annotations = json!({"kubernetes.io/service-account.name": "operator"});
        let mut secret = object(
            "Secret",
            json!({"name": "token", "namespace": home, "annotations": annotations}),
        );
        secret["type"] = "kubernetes.io/service-account-token".into();
        objects.push(secret);
        objects.push(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": home}, "rules": rules}));
        let admin = cluster.admin();
        admin.apply(&super::manifests::list(objects)).await.ok();
        let token = eventually("the account has a token", async || {
            let secret = admin.get(&format!("-n {home} secret token")).await;
            secret["data"]["token"].as_str().map(String::from).ok_or(secret.to_string())
        })
        .await;
        let token = String::from_utf8(BASE64_STANDARD.decode(token).unwrap()).unwrap();
        Realm { admin, namespaces, token }
    }

    pub fn account(&self) -> String {
        format!("{}:operator", self.namespaces[0])
    }

    pub async fn bind(&self, index: usize) {
        let (namespace, role) = (&self.namespaces[index], &self.namespaces[0]);
        let bind = format!(
            "create rolebinding operator --clusterrole {role} --serviceaccount {}",
            self.account()
        );
        self.admin.run(&format!("-n {namespace} {bind}")).await.ok();
    }

    pub async fn unbind(&self, index: usize) {
        self.admin
            .run(&format!("-n {} delete rolebinding operator", self.namespaces[index]))
            .await
            .ok();
    }

    /// Waits until the account can do this in a namespace.
    pub async fn gains(&self, index: usize, what: &str) {
        let (namespace, account) = (&self.namespaces[index], self.account());
        self.admin
            .gains(&format!("{what} -n {namespace} --as system:serviceaccount:{account}"))
            .await;
    }

    /// A proxy for the namespaces at `indices`. `kubeconfig` names the API server.
    pub async fn proxy(&self, kubeconfig: &str, indices: &[usize]) -> ScopeProxy {
        let dir = scratch_dir("scope").unwrap();
        std::fs::write(dir.join("kubeconfig"), kubeconfig).unwrap();
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let mut proxy = ScopeProxy { dir, address, process: None };
        proxy.set_list(indices.iter().map(|index| &self.namespaces[*index]));
        proxy.start().await;
        proxy
    }

    pub fn through(&self, proxy: &ScopeProxy) -> Kube {
        let authority = std::fs::read(proxy.dir.join("tls/ca.crt")).unwrap();
        Kube::new(&format!("https://{}", proxy.address), authority, &self.token)
    }
}

pub struct ScopeProxy {
    pub dir: PathBuf,
    pub address: String,
    process: Option<Process>,
}

impl ScopeProxy {
    pub fn set_list<'a>(&self, names: impl IntoIterator<Item = &'a String>) {
        let lines: String = names.into_iter().map(|name| format!("{name}\n")).collect();
        std::fs::write(self.dir.join("namespaces"), lines).unwrap();
    }

    /// One that runs is ended first, as a crash would.
    pub async fn start(&mut self) {
        self.kill();
        let mut command = Command::new(LEASEHOLD);
        command.env_clear().current_dir(&self.dir).args(["scope", "--listen", &self.address]);
        command.args(["--namespaces-file=namespaces", "--kubeconfig=kubeconfig", "--tls-dir=tls"]);
        let mut process = Process::spawn("scope", command, &self.dir.join("log")).unwrap();
        let is_ready = || async {
            tokio::net::TcpStream::connect(&self.address).await.is_ok()
                && self.dir.join("tls/ca.crt").exists()
        };
        process.wait_until(is_ready).await.unwrap();
        self.process = Some(process);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.dir.join("log")).unwrap()
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill();
        }
    }
}

impl Drop for ScopeProxy {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn reading(resources: &[&str]) -> Value {
    json!([{"apiGroups": [""], "resources": resources, "verbs": ["get", "list", "watch"]}])
}

pub fn config_map(namespace: &str, name: &str, labels: Value) -> Value {
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}
