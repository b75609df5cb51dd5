//! Limits an operator's admission webhooks to the granted namespaces and its own.

use serde_json::{Value, json};

use super::{Mark, Report, site::Site};
use crate::domain::{
    listed,
    manifest::{Catalog, KindScope, Manifest, items, text},
    rbac::{Code, Right, Rights},
    values::severity::Severity,
};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub fn limit(manifest: &mut Manifest, catalog: &Catalog, site: &Site, report: &mut Report) {
    let namespaces: Vec<&str> = site.all().collect();
    let mut limited = false;
    for object in &mut manifest.objects {
        if object.group() != "admissionregistration.k8s.io"
            || !object.kind().ends_with("WebhookConfiguration")
        {
            continue;
        }
        let (configuration, again) = (object.to_string(), Mark::of(object) == Some(Mark::Selected));
        let webhooks = object.fields_mut().get_mut("webhooks").and_then(Value::as_array_mut);
        for webhook in webhooks.into_iter().flatten().filter(|webhook| webhook.is_object()) {
            select(webhook, &namespaces, again);
            limited = true;
            if let Some(example) =
                items(&webhook["rules"]).iter().find_map(|rule| foreign_cluster_kind(rule, catalog))
            {
                let message = format!(
                    "The webhook {} in {configuration} also sees cluster-scoped objects, such as \
                     {example}, which no namespace selector limits. If it need not, give its \
                     rules `scope: Namespaced`.",
                    text(&webhook["name"])
                );
                report.find(Code::WebhookNotScoped, Severity::Medium, message);
            }
        }
        Mark::Selected.put_on(object);
    }
    if limited {
        report.notes.push(format!(
            "Webhooks now select {} by the label {NAME_LABEL}. Before Kubernetes 1.21, put that \
             label on them yourself.",
            listed(namespaces)
        ));
    }
}

/// Adds to the selector that is there, so that a webhook never sees more than it did.
fn select(webhook: &mut Value, namespaces: &[&str], again: bool) {
    let mut expressions = items(&webhook["namespaceSelector"]["matchExpressions"]).to_vec();
    expressions.pop_if(|last| again && last["key"] == NAME_LABEL && last["operator"] == "In");
    expressions.push(json!({"key": NAME_LABEL, "operator": "In", "values": namespaces}));
    if !webhook["namespaceSelector"].is_object() {
        webhook["namespaceSelector"] = json!({});
    }
    webhook["namespaceSelector"]["matchExpressions"] = expressions.into();
}

/// A cluster-scoped kind that the rule matches and the manifest does not define. A Namespace is
/// matched by its labels.
fn foreign_cluster_kind(rule: &Value, catalog: &Catalog) -> Option<String> {
    let groups = items(&rule["apiGroups"]).iter().filter(|_| rule["scope"] != "Namespaced");
    let parents =
        items(&rule["resources"]).iter().filter_map(|resource| text(resource).split('/').next());
    let asked: Rights = parents.map(|resource| Right::new("*", resource, "create")).collect();
    let shipped = Catalog::default();
    groups.flat_map(|group| shipped.resources(text(group))).find_map(|(group, name, _)| {
        let right = Right::new(group, name, "create");
        let foreign =
            catalog.scope(group, name) == Some(KindScope::Cluster) && !catalog.is_own(group, name);
        (foreign && name != "namespaces" && asked.allows(&right)).then(|| right.qualified())
    })
}
