//! Calls to an API server without kubectl, for tests that make thousands.

use http::{Method, Request};
use kube::{config::Kubeconfig, core::Status};
use serde_json::Value;

use super::Cluster;

pub async fn client(kubeconfig: Kubeconfig) -> kube::Client {
    let options = Default::default();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
    config.default_retry = false;
    config.try_into().unwrap()
}

/// As the cluster's admin.
pub struct Rest(kube::Client);

impl Rest {
    pub async fn of(cluster: &Cluster) -> Self {
        Self(client(Kubeconfig::read_from(cluster.plane.admin_kubeconfig()).unwrap()).await)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, Box<Status>> {
        self.call(Method::POST, path, body.to_string()).await
    }

    pub async fn delete(&self, path: &str) {
        self.call(Method::DELETE, path, String::new()).await.unwrap();
    }

    async fn call(&self, method: Method, path: &str, body: String) -> Result<Value, Box<Status>> {
        let request = Request::builder().method(method).uri(path);
        let request = request.header("content-type", "application/json").body(body.into_bytes());
        match self.0.request(request.unwrap()).await {
            Ok(answer) => Ok(answer),
            Err(kube::Error::Api(status)) => Err(status),
            Err(other) => panic!("{path}: {other}"),
        }
    }
}
