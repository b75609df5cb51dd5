//! Sites with the gateway on, and plain calls to a proxy of the Kubernetes API.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use leasehold::{domain::yaml, sandbox::free_port};
use reqwest::{Certificate, Method, RequestBuilder, Response};
use serde_json::{Value, json};

use super::{
    Api, Cluster, PATIENCE, Site, TestApp,
    api::{Reply, http},
    assert_has,
    cluster::Kubectl,
    terminal::Terminal,
};

pub const LISTEN: (&str, &str) = ("LEASEHOLD_GATEWAY_LISTEN", "127.0.0.1:0");

impl Site {
    pub async fn with_gateway(version: &str) -> (Site, &'static Cluster) {
        let (app, cluster) = tokio::join!(
            TestApp::start_with(free_port().unwrap(), &[LISTEN]),
            Cluster::shared(version)
        );
        let mut site = app.with_tenants(cluster).await;
        site.app.remove_policies_on_drop(cluster, version).await;
        // Other tests' people have the same names on this cluster.
        let prefix = format!("{}:", super::unique("site"));
        let settings = json!({"gateway": true, "user_prefix": prefix, "group_prefix": prefix});
        site.app.admin.patch("/clusters/main", settings).await.ok();
        (site, cluster)
    }
}

impl Api {
    pub async fn credential(&self) -> Value {
        self.post("/clusters/main/credentials", json!({})).await.ok()
    }

    pub async fn through_gateway(&self) -> Kube {
        Kube::of(self.credential().await["kubeconfig"].as_str().unwrap())
    }
}

impl Terminal {
    /// With what `leasehold kubeconfig` prints.
    pub async fn kubectl(&self, program: std::path::PathBuf) -> Kubectl {
        let kubeconfig = self.home.join("kubeconfig.yaml");
        std::fs::write(&kubeconfig, self.run("kubeconfig").await.ok()).unwrap();
        Kubectl { program, kubeconfig, home: self.home.clone() }
    }
}

/// A client that sends just what it is told to.
#[derive(Clone)]
pub struct Kube {
    pub server: String,
    pub token: String,
    pub authority: Vec<u8>,
    client: reqwest::Client,
}

impl Kube {
    pub fn of(kubeconfig: &str) -> Kube {
        let config = yaml::read(kubeconfig).unwrap().remove(0);
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap();
        let authority =
            BASE64_STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data"));
        Kube::new(
            text("/clusters/0/cluster/server"),
            authority.unwrap(),
            text("/users/0/user/token"),
        )
    }

    pub fn new(server: &str, authority: Vec<u8>, token: &str) -> Kube {
        let client = http().tls_certs_only(Certificate::from_pem_bundle(&authority).unwrap());
        Kube {
            server: server.into(),
            token: token.into(),
            authority,
            client: client.build().unwrap(),
        }
    }

    pub fn kubeconfig(&self) -> String {
        let cluster = json!({"server": self.server, "certificate-authority-data": BASE64_STANDARD.encode(&self.authority)});
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "one",
            "clusters": [{"name": "one", "cluster": cluster}],
            "users": [{"name": "one", "user": {"token": self.token}}],
            "contexts": [{"name": "one", "context": {"cluster": "one", "user": "one"}}],
        })
        .to_string()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.server)).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    /// `path` has a query, to which the flag is added.
    pub async fn watch(&self, path: &str) -> Watch {
        let response =
            self.request(Method::GET, &format!("{path}&watch=true")).send().await.unwrap();
        assert_eq!(response.status(), 200, "{:?}", response.text().await);
        Watch { response, unread: Vec::new() }
    }
}

pub struct Watch {
    response: Response,
    unread: Vec<u8>,
}

impl Watch {
    /// None at its end.
    pub async fn next(&mut self) -> Option<Value> {
        self.next_within(PATIENCE).await.expect("an event, or the end")
    }

    pub async fn next_within(&mut self, wait: Duration) -> Option<Option<Value>> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=end).collect();
                return Some(Some(serde_json::from_slice(&line).unwrap()));
            }
            match tokio::time::timeout(wait, self.response.chunk()).await.ok()? {
                Ok(Some(chunk)) => self.unread.extend(chunk),
                Ok(None) | Err(_) => return Some(None),
            }
        }
    }

    /// Reads up to an event that includes `wanted`.
    pub async fn until(&mut self, wanted: Value) -> Value {
        loop {
            let event = self.next().await.unwrap_or_else(|| panic!("it ended before {wanted}"));
            if super::shortcuts::includes(&event, &wanted) {
                return event;
            }
        }
    }

    pub async fn ends(mut self) {
        while self.next().await.is_some() {}
    }
}

impl Reply {
    /// It must be a Kubernetes `Status` with this code, and these words in its message.
    #[track_caller]
    pub fn is_status(&self, code: u16, words: &str) {
        assert_eq!(self.status, code, "{}", self.text);
        let status: Value = serde_json::from_str(&self.text).unwrap();
        super::assert_includes(&status, json!({"kind": "Status", "code": code}));
        assert_has(status["message"].as_str().unwrap(), words);
    }
}

/// `namespace/name` of each item of a list.
pub fn places(list: &Value) -> Vec<String> {
    let place = |item: &Value| {
        let metadata = &item["metadata"];
        format!(
            "{}/{}",
            metadata["namespace"].as_str().unwrap_or_default(),
            metadata["name"].as_str().unwrap()
        )
    };
    list["items"].as_array().unwrap().iter().map(place).collect()
}
