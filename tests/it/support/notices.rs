//! Raises notices without a cluster, and follows their deliveries.

use serde_json::{Value, json};

use super::{Api, TestApp};

pub const SIGNING_SECRET: &str = "a-signing-secret-of-some-length";

impl TestApp {
    /// Creates alice, who has an address and owns the tenants `search` and `payments`.
    pub async fn owner(&self) -> Api {
        let alice = self.user("alice", json!({"email": "alice@example.com"})).await;
        for name in ["search", "payments"] {
            let tenant = json!({"name": name, "owners": ["alice"], "budget": {"namespaces": "1"}});
            self.admin.post("/tenants", tenant).await.ok();
        }
        alice
    }

    /// Adds a signed webhook. `fields` are such as `{"topics": […]}`.
    pub async fn webhook(&self, name: &str, url: &str, mut fields: Value) {
        (fields["name"], fields["kind"]) = (name.into(), "webhook".into());
        (fields["url"], fields["secret"]) = (url.into(), SIGNING_SECRET.into());
        self.admin.post("/channels", fields).await.ok();
    }

    /// Waits until exactly `count` deliveries match the query, and returns them, newest first.
    pub async fn deliveries(&self, query: &str, count: usize) -> Vec<Value> {
        let counted =
            |page: &Value| page["items"].as_array().is_some_and(|items| items.len() == count);
        let mut page = self.admin.until(&format!("/deliveries?limit=500&{query}"), counted).await;
        serde_json::from_value(page["items"].take()).unwrap()
    }

    /// Sends a test to `/mail` or to `/channels/NAME`, and returns its delivery once it has been
    /// tried.
    pub async fn tried(&self, receiver: &str) -> Value {
        let queued = self.admin.post(&format!("{receiver}/test"), json!({})).await.ok();
        self.admin.until(&delivery_path(&queued), |now| now["tried_at"].is_string()).await
    }
}

impl Api {
    pub async fn ask_for_budget(&self, tenant: &str, reason: &str) -> Value {
        let body = json!({"kind": "budget", "tenant": tenant, "budget": {"namespaces": "9"}, "reason": reason});
        self.post("/requests", body).await.ok()
    }
}

pub fn delivery_path(delivery: &Value) -> String {
    format!("/deliveries/{}", delivery["id"].as_str().unwrap())
}
