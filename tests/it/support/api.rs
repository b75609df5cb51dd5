//! REST, as one person.

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use super::{assert_has, eventually};

#[derive(Clone)]
pub struct Api {
    pub token: String,
    base: String,
    client: reqwest::Client,
}

#[derive(Debug)]
#[must_use]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Reply {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { status, headers, text: response.text().await.unwrap() }
    }

    /// The body of a reply that must be a success. One that is not JSON comes as a string.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        serde_json::from_str(&self.text).unwrap_or(self.text.into())
    }

    /// The problem document of a refusal with this status and these words in its reason.
    #[track_caller]
    pub fn refused(self, status: u16, reason: &str) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert_has(problem["detail"].as_str().unwrap(), reason);
        problem
    }
}

/// Follows no redirect, and takes no proxy from the environment. It trusts none of the machine's
/// authorities, which would be read anew for each client.
pub fn http() -> reqwest::ClientBuilder {
    leasehold::install_crypto();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0)
}

impl Api {
    pub fn new(url: &str, token: &str) -> Api {
        Api { token: token.into(), base: format!("{url}/api/v1"), client: http().build().unwrap() }
    }

    /// Trades a password for a token.
    pub async fn sign_in(url: &str, name: &str, password: &str) -> Api {
        let api = Api::new(url, "");
        let issued = api.new_token(name, password, json!({"name": "tests"})).await.ok();
        Api { token: issued["token"].as_str().unwrap().into(), ..api }
    }

    pub async fn new_token(&self, name: &str, password: &str, body: Value) -> Reply {
        Reply::to(
            self.client
                .post(format!("{}/tokens", self.base))
                .basic_auth(name, Some(password))
                .json(&body),
        )
        .await
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.base)).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn items(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await.ok()["items"].take()).unwrap()
    }

    /// Makes a request. Unless `fields` say otherwise, it is for the tenant `search` on the cluster
    /// `main`.
    pub async fn ask(&self, kind: &str, namespace: &str, fields: Value) -> Reply {
        let mut body = json!({"kind": kind, "tenant": "search", "cluster": "main", "namespace": namespace, "reason": "A test"});
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.post("/requests", body).await
    }

    /// Approves with the digest that `request` shows.
    pub async fn approve(&self, request: &Value) -> Reply {
        self.post(
            &format!("/requests/{}/approve", request["id"]),
            json!({"digest": request["digest"]}),
        )
        .await
    }

    /// Waits until a request is in `state`, and returns it.
    pub async fn wait_for(&self, request: &Value, state: &str) -> Value {
        self.until(&format!("/requests/{}", request["id"]), |now| now["state"] == state).await
    }

    /// Reads `path` until its body is as wanted.
    pub async fn until(&self, path: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{path} is as wanted"), async || {
            let Reply { text, .. } = self.get(path).await;
            serde_json::from_str(&text).ok().filter(&wanted).ok_or(text)
        })
        .await
    }
}
