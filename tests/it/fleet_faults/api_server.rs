//! The test's own way to the API server, past the relay. Starting kubectl each time costs too much.

use std::time::Duration;

use http::{Method, Request};
use kube::config::Kubeconfig;
use serde_json::{Value, json};

use crate::support::{Cluster, eventually, rest::client};

const DEADLINE: Duration = Duration::from_secs(20);
const FLOW_CONTROL: &str = "/apis/flowcontrol.apiserver.k8s.io/v1";

#[derive(Clone)]
pub struct ApiServer {
    admin: kube::Client,
    leasehold: kube::Client,
}

impl ApiServer {
    pub async fn of(cluster: &Cluster) -> Self {
        let admin = Kubeconfig::read_from(cluster.plane.admin_kubeconfig()).unwrap();
        let account = Kubeconfig::from_yaml(&cluster.account).unwrap();
        Self { admin: client(admin).await, leasehold: client(account).await }
    }

    async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, String> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path);
        let request = request.header("content-type", "application/json").body(body).unwrap();
        let answer = tokio::time::timeout(DEADLINE, self.admin.request(request)).await;
        answer.map_err(|late| late.to_string())?.map_err(|error| error.to_string())
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>, String> {
        let mut list = self.call(Method::GET, path, &Value::Null).await?;
        Ok(serde_json::from_value(list["items"].take()).unwrap())
    }

    /// The first call after a restart may meet a connection that is closed.
    async fn change(&self, method: Method, path: &str, body: Value) {
        eventually(path, async || self.call(method.clone(), path, &body).await).await;
    }

    pub async fn delete_limit_ranges(&self, namespace: &str) {
        let path = format!("/api/v1/namespaces/{namespace}/limitranges");
        self.change(Method::DELETE, &path, Value::Null).await;
    }

    /// Gives Leasehold's account no share of the API server, and waits until it gets 429.
    pub async fn throttle(&self) {
        let metadata = json!({"name": "throttled"});
        let limited = json!({
            "nominalConcurrencyShares": 0, "lendablePercent": 0, "borrowingLimitPercent": 0,
            "limitResponse": {"type": "Reject"},
        });
        let level = json!({"metadata": metadata, "spec": {"type": "Limited", "limited": limited}});
        let group = json!({"name": "system:serviceaccounts:leasehold-system"});
        let everything = json!({
            "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"],
            "clusterScope": true,
        });
        let schema = json!({"metadata": metadata, "spec": {
            "matchingPrecedence": 2,
            "priorityLevelConfiguration": metadata,
            "rules": [{
                "subjects": [{"kind": "Group", "group": group}],
                "resourceRules": [everything],
            }],
        }});
        let levels = format!("{FLOW_CONTROL}/prioritylevelconfigurations");
        self.change(Method::POST, &levels, level).await;
        self.change(Method::POST, &format!("{FLOW_CONTROL}/flowschemas"), schema).await;

        eventually("Leasehold's account gets 429", async || {
            let request = Request::get("/api/v1/namespaces/default").body(Vec::new()).unwrap();
            match self.leasehold.request::<Value>(request).await {
                Err(kube::Error::Api(status)) if status.code == 429 => Ok(()),
                other => Err(format!("{other:?}")),
            }
        })
        .await;
    }

    pub async fn unthrottle(&self) {
        for kind in ["flowschemas", "prioritylevelconfigurations"] {
            let path = format!("{FLOW_CONTROL}/{kind}/throttled");
            self.change(Method::DELETE, &path, Value::Null).await;
        }
    }
}
