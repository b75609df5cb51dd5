//! What a CRD must get right before its schemas can be looked at.

use serde_json::Value;

use super::{GROUP, upgrade::SHARED};
use crate::domain::manifest::{ManifestError, Object, items};

/// Above what etcd stores by default, so no CRD that works is refused.
const MOST_SHARED_BYTES: usize = 4 << 20;

/// Whether it is at v1beta1 and not v1.
pub fn is_beta(crd: &Object) -> Result<bool, ManifestError> {
    let beta = match crd.api_version().rsplit('/').next() {
        Some("v1") => false,
        Some("v1beta1") => true,
        _ => return Err(crd.invalid(format!("needs the apiVersion {GROUP}/v1 or {GROUP}/v1beta1"))),
    };
    let spec = &crd.value()["spec"];
    let versions_fit = match &spec["versions"] {
        Value::Array(versions) if !versions.is_empty() => {
            versions.iter().all(|it| it["name"].is_string())
        }
        other => beta && spec["version"].is_string() && (other.is_null() || other.is_array()),
    };
    if !versions_fit {
        return Err(crd.invalid("needs spec.versions, a list in which each version has a name"));
    }
    if !(matches!(spec["scope"].as_str(), Some("Namespaced" | "Cluster"))
        || (beta && spec["scope"].is_null()))
    {
        return Err(crd.invalid("needs Namespaced or Cluster as its spec.scope"));
    }
    let shared: usize =
        SHARED.iter().filter_map(|(key, _)| spec.get(key)).map(|it| it.to_string().len()).sum();
    if shared * items(&spec["versions"]).len() > MOST_SHARED_BYTES {
        return Err(crd.invalid(
            "is too large: with its schema in each version, it is over the limit of 4 MiB",
        ));
    }
    Ok(beta)
}
