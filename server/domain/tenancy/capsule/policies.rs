//! What a Tenant's namespaces are labelled with, and what they may run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Conversion;
use crate::domain::{tenancy::profile::PodSecurity, values::labels};

type Pairs = BTreeMap<String, String>;

/// A list in a Tenant, the guardrail that enforces one, and its param.
const LISTS: [(&str, &str, &str); 6] = [
    ("storageClasses", "storage-classes", "classes"),
    ("priorityClasses", "priority-classes", "classes"),
    ("runtimeClasses", "runtime-classes", "classes"),
    ("ingressOptions.allowedClasses", "ingress-classes", "classes"),
    ("ingressOptions.allowedHostnames", "allowed-hostnames", "hostnames"),
    ("containerRegistries", "allowed-registries", "registries"),
];

impl Conversion<'_> {
    fn enforce(&mut self, guardrail: &str, params: Value) {
        self.profile["guardrails"][guardrail] = "deny".into();
        self.profile["guardrail_params"][guardrail] = params;
    }

    pub(super) fn metadata(&mut self) {
        let mut level = None;
        for field in ["labels", "annotations"] {
            let path = format!("namespaceOptions.additionalMetadata.{field}");
            for (key, value) in self.source.take::<Pairs>(&path).unwrap_or_default() {
                if key == format!("{}enforce", labels::POD_SECURITY) {
                    level = serde_json::from_value::<PodSecurity>(json!(value)).ok();
                } else if let Err(why) = labels::settable_key(&key) {
                    self.source.note(&format!("{path}.{key}"), why);
                } else {
                    self.profile[field][key] = value.into();
                }
            }
        }
        // Without the label it is left at baseline, and a roll-out lists what that would refuse.
        if let Some(level) = level {
            self.profile["pod_security"] = json!(level);
        }
        if let Some(labels) = self.source.take::<Pairs>("podOptions.additionalMetadata.labels") {
            self.profile["pod_defaults"]["labels"] = json!(labels);
        }
    }

    /// Pods get the selector, and cannot select other nodes.
    pub(super) fn nodes(&mut self) {
        let selector = self.source.take::<Pairs>("nodeSelector").unwrap_or_default();
        if selector.is_empty() {
            return;
        }
        let mut allowed =
            json!({"kubernetes.io/os": ["linux"], "kubernetes.io/arch": ["amd64", "arm64"]});
        for (key, value) in &selector {
            allowed[key] = json!([value]);
        }
        // Nothing is required: a Deployment's template is judged before its pods get the defaults.
        self.enforce("node-selectors", json!({"allowed": allowed}));
        self.profile["pod_defaults"]["node_selector"] = json!(selector);
    }

    /// A list that only a pattern or labels fill allows nothing, and never everything.
    pub(super) fn classes(&mut self) {
        for (path, guardrail, param) in LISTS {
            if !self.source.has(path) {
                continue;
            }
            let mut names: Vec<String> =
                self.source.take(&format!("{path}.allowed")).unwrap_or_default();
            let default = format!("{path}.default");
            if let Some(name) = self.source.take::<String>(&default).filter(|it| !it.is_empty()) {
                self.source
                    .note(&default, format!("{name} is allowed, but is not made the default."));
                names.extend((!names.contains(&name)).then_some(name));
            }
            if names.is_empty() {
                self.source.note(path, format!("It lists no names, so {guardrail} allows none."));
            }
            self.enforce(guardrail, json!({param: names}));
        }
    }

    pub(super) fn images(&mut self) {
        let policies = self.source.take::<Vec<String>>("imagePullPolicies").unwrap_or_default();
        if !policies.is_empty() {
            self.enforce("pull-policy", json!({"policies": policies}));
        }
    }

    /// Capsule allows each type of Service unless it is turned off.
    pub(super) fn services(&mut self) {
        let mut allows = |service: &str| {
            self.source.take(&format!("serviceOptions.allowedServices.{service}")).unwrap_or(true)
        };
        let [node_ports, load_balancers, external_names] =
            ["nodePort", "loadBalancer", "externalName"].map(&mut allows);
        if node_ports {
            self.profile["guardrails"]["no-node-ports"] = "off".into();
        }
        if !load_balancers {
            self.profile["guardrails"]["no-load-balancers"] = "deny".into();
        }
        if !external_names {
            let why = "No shipped guardrail refuses these. Write one.";
            self.source.note("serviceOptions.allowedServices.externalName", why);
        }
        if self.source.has("serviceOptions.externalIPs") {
            let why = "The guardrail no-external-ips refuses them all.";
            self.source.give_up("serviceOptions.externalIPs", why);
        }
    }

    pub(super) fn network(&mut self) {
        if self.source.items("networkPolicies.items").is_empty() {
            self.profile["network"] = "open".into();
            return;
        }
        let why = "The profile lets in the tenant and the platform, and lets everything out. \
            Compare that with these, and set its network and egress.";
        self.source.give_up("networkPolicies", why);
    }
}
