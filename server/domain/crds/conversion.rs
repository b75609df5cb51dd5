//! Finds conversion webhooks that no Service of the manifest answers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Code, Hurts,
    fault::{Faults, Kind},
};
use crate::domain::{
    manifest::{Manifest, Object, items, text},
    values::severity::Severity,
};

const NOWHERE: Kind = Kind {
    code: Code::ConversionPointsNowhere,
    severity: Severity::Medium,
    hurts: Hurts::Users,
    versions: "all",
    effect: "While the cluster lacks it, every request that needs another version than the stored \
             one fails. Install the webhook, or serve only the stored version with the strategy \
             None.",
    repair: None,
};

/// By namespace and name. One that names no namespace goes wherever it is applied.
pub struct Services<'a>(BTreeMap<(Option<&'a str>, &'a str), &'a Value>);

impl<'a> Services<'a> {
    pub fn of(manifest: &'a Manifest) -> Self {
        Self(
            manifest
                .of_kind("", "Service")
                .map(|it| ((it.namespace(), it.name()), &it.value()["spec"]))
                .collect(),
        )
    }
}

pub fn check(crd: &Object, services: &Services, faults: &mut Faults) {
    let conversion = &crd.value()["spec"]["conversion"];
    let (path, client) = match conversion.get("webhookClientConfig") {
        Some(client) => ("spec.conversion.webhookClientConfig", client),
        None => ("spec.conversion.webhook.clientConfig", &conversion["webhook"]["clientConfig"]),
    };
    if conversion["strategy"] != "Webhook" || client["url"].is_string() {
        return;
    }
    let (namespace, name) =
        (text(&client["service"]["namespace"]), text(&client["service"]["name"]));
    let port = client["service"]["port"].as_u64().unwrap_or(443);
    let listens = |spec: &Value| {
        spec["type"] == "ExternalName" || items(&spec["ports"]).iter().any(|it| it["port"] == port)
    };
    let what = match [Some(namespace), None]
        .into_iter()
        .find_map(|namespace| services.0.get(&(namespace, name)))
    {
        _ if name.is_empty() => {
            "names neither a Service nor a URL for the conversion webhook".into()
        }
        None => {
            format!("sends conversions to the Service {namespace}/{name}, which was not found")
        }
        Some(spec) if !listens(spec) => {
            format!(
                "sends conversions to port {port} of {namespace}/{name}, which has no such port"
            )
        }
        Some(_) => return,
    };
    faults.add(&NOWHERE, path, &what);
}
