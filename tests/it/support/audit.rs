//! Sends audit events as a log shipper does: a control plane's own, or made-up ones.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Api, Cluster, Site, api::Reply, eventually, shortcuts::includes, unique};

/// A call that RBAC refused just now, as 1.18 logs it.
pub fn forbidden(user: &str, verb: &str, resource: &str, namespace: &str) -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1", "kind": "Event", "auditID": unique(&unique("call")), "verb": verb,
        "user": {"username": user}, "objectRef": {"resource": resource, "namespace": namespace},
        "responseStatus": {"code": 403}, "annotations": {"authorization.k8s.io/decision": "forbid"},
        "requestReceivedTimestamp": chrono::Utc::now(),
    })
}

/// A write that admission refused in these words.
pub fn refused(user: &str, resource: &str, namespace: &str, message: &str) -> Value {
    let mut event = forbidden(user, "create", resource, namespace);
    (event["annotations"]["authorization.k8s.io/decision"], event["responseStatus"]["message"]) =
        ("allow".into(), message.into());
    event
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

impl Api {
    pub async fn ship(&self, body: impl Into<reqwest::Body>) -> Reply {
        Reply::to(self.request(Method::POST, "/clusters/main/audit").body(body)).await
    }
}

impl Site {
    /// Ships all that the cluster has logged of `namespace`, again and again, until the list at
    /// `path` has `wanted`.
    pub async fn ships_until(
        &self,
        cluster: &Cluster,
        namespace: &str,
        path: &str,
        wanted: Value,
    ) -> Value {
        eventually(&format!("{path} has {wanted}"), async || {
            assert_eq!(self.app.admin.ship(cluster.audit_log(namespace)).await.ok()["rejected"], 0);
            let items = self.alice.items(path).await;
            items
                .iter()
                .find(|item| includes(item, &wanted))
                .cloned()
                .ok_or_else(|| json!(items).to_string())
        })
        .await
    }
}
