//! The two files that make an API server send its audit events to Leasehold.

use serde_json::json;
use url::Url;

use crate::domain::formats::yaml;

pub const POLICY: &str = include_str!("audit-policy.yaml");
/// Lets a secret scanner recognise an ingest token, and tells it from a person's.
pub const TOKEN_PREFIX: &str = "lhi_";

pub fn route(cluster: &str) -> String {
    format!("/api/v1/clusters/{cluster}/audit")
}

/// `url` is the cluster's audit route.
pub fn kubeconfig(url: &str, token: &str) -> String {
    let (mut server, mut user) = (url.to_owned(), json!({"token": token}));
    // Kubernetes sends a kubeconfig's credential only over TLS, but always one that is part of the
    // address.
    if let Some(mut plain) = Url::parse(url).ok().filter(|url| url.scheme() == "http")
        && plain.set_username("audit").and(plain.set_password(Some(token))).is_ok()
    {
        (server, user) = (plain.into(), json!({}));
    }
    yaml::write(&json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "leasehold",
        "clusters": [{"name": "leasehold", "cluster": {"server": server}}],
        "users": [{"name": "leasehold", "user": user}],
        "contexts": [{"name": "leasehold", "context": {"cluster": "leasehold", "user": "leasehold"}}],
    }))
}
