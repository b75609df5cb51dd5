//! Renders guardrails as policies and bindings, and the webhook configurations that stand in for
//! them.
//!
//! An old cluster's webhook evaluates the very objects that a new cluster is sent.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    API_VERSION, BINDING, Enforcement, Guardrail, GuardrailSpec, POLICY, WebhookSettings, aks,
    naming, params::Variants,
};
use crate::domain::{
    bundles::PROVIDER,
    cel::{literal, with_name_replaced},
    manifest::{items, text},
    values::labels,
};

pub(crate) const VALIDATING: &str = "ValidatingWebhookConfiguration";
const MUTATING: &str = "MutatingWebhookConfiguration";
/// How the refusal of a probe starts. The rest is the probe's own to say.
pub const PROBE_ANSWER: &str = "leasehold probe: ";

/// The actions that some namespace wants of each guardrail.
pub type Uses = BTreeMap<String, BTreeSet<Enforcement>>;

/// Who runs the platform, and so passes the guardrails that keep tenants in their place.
#[derive(Clone, Debug, PartialEq)]
pub struct Exempt {
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl Default for Exempt {
    fn default() -> Self {
        let users = ["system:apiserver", "system:kube-controller-manager", PROVIDER]
            .map(String::from)
            .into();
        Self {
            users,
            groups: ["system:masters", "system:serviceaccounts:kube-system"]
                .map(String::from)
                .into(),
        }
    }
}

impl Exempt {
    /// With Leasehold's own `account`, and the subjects that administer the cluster.
    pub fn with(account: Option<&str>, admins: &[Value]) -> Self {
        let mut exempt = Self::default();
        exempt.users.extend(account.map(String::from));
        for subject in admins {
            let name = text(&subject["name"]);
            match text(&subject["kind"]) {
                "Group" => exempt.groups.insert(name.into()),
                "User" => exempt.users.insert(name.into()),
                _ => exempt.users.insert(format!(
                    "system:serviceaccount:{}:{name}",
                    text(&subject["namespace"])
                )),
            };
        }
        exempt
    }

    fn condition(&self) -> Value {
        let (users, groups) = (json!(self.users), json!(self.groups));
        let expression = format!(
            "!(request.userInfo.?username.orValue('') in {users}) && \
             !request.userInfo.?groups.orValue([]).exists(group, group in {groups})"
        );
        json!({"name": "leasehold.dev/not-the-platform", "expression": expression})
    }
}

/// Leasehold installs no CRD, so params become a variable. Match conditions see no variables, and
/// get a copy.
pub fn policy_spec(guardrail: &GuardrailSpec, exempt: &Exempt) -> Value {
    let mut spec = guardrail.policy["spec"].as_object().cloned().unwrap_or_default();
    let (params, mut read) = (literal(&guardrail.params), false);
    spec.retain(|field, value| field != "paramKind" && !value.is_null());
    for (list, entries) in
        spec.iter_mut().filter_map(|(list, entries)| Some((list, entries.as_array_mut()?)))
    {
        let replacement =
            if list == "matchConditions" { &params } else { "variables.leaseholdParams" };
        for (field, value) in entries.iter_mut().filter_map(Value::as_object_mut).flatten() {
            if let ("expression" | "messageExpression" | "valueExpression", Value::String(source)) =
                (&**field, value)
            {
                let replaced = with_name_replaced(source, "params", replacement);
                read |= std::mem::replace(source, replaced) != *source;
            }
        }
    }
    let mut spec = Value::from(spec);
    let variable = read.then(|| json!({"name": "leaseholdParams", "expression": params}));
    for (list, first) in [
        ("variables", variable),
        ("matchConditions", guardrail.exempt_platform.then(|| exempt.condition())),
    ] {
        if let Some(first) = first {
            spec[list] = [&[first], items(&spec[list])].concat().into();
        }
    }
    spec
}

fn object(site: &str, kind: &str, name: &str, field: &str, body: Value) -> Value {
    let marks = json!({labels::MANAGED_BY: labels::MANAGER, labels::GUARDED_BY: site});
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, "labels": marks}, field: body})
}

/// A guardrail's policy, then a binding for each action.
pub fn policy(
    site: &str,
    guardrail: &Guardrail,
    actions: &BTreeSet<Enforcement>,
    exempt: &Exempt,
) -> Vec<Value> {
    policy_with_variants(site, guardrail, actions, &Variants::new(), exempt)
}

/// The same, with a policy and bindings for each variant of its params. They are in the order of
/// writing: a namespace leaves the guardrail's own bindings only once its variant is there.
pub(crate) fn policy_with_variants(
    site: &str,
    guardrail: &Guardrail,
    actions: &BTreeSet<Enforcement>,
    variants: &Variants,
    exempt: &Exempt,
) -> Vec<Value> {
    let name = naming::policy(site, &guardrail.name);
    let params_label = format!("{}{}", labels::PARAMS, guardrail.name);
    let policy = |name: &str, spec: &GuardrailSpec| {
        let mut policy = object(site, POLICY, name, "spec", policy_spec(spec, exempt));
        policy["metadata"]["annotations"][labels::REVISION] = guardrail.revision.to_string().into();
        policy
    };
    let selector = |enforcement: Enforcement| {
        let own_label = format!("{}{}", labels::GUARDRAIL, guardrail.name);
        json!({"matchLabels": {labels::GUARDED_BY: site, own_label: enforcement}})
    };

    let mut objects = vec![policy(&name, &guardrail.spec)];
    for (hash, variant) in variants {
        let name = naming::variant(site, &guardrail.name, hash);
        objects.push(policy(&name, &guardrail.spec.with_overrides(&variant.overrides)));
        for &enforcement in &variant.actions {
            let mut selector = selector(enforcement);
            selector["matchLabels"][&params_label] = json!(hash);
            objects.push(binding(site, &name, enforcement, selector));
        }
    }
    for &enforcement in actions {
        let mut selector = selector(enforcement);
        if !variants.is_empty() {
            let hashes: Vec<_> = variants.keys().collect();
            selector["matchExpressions"] =
                json!([{"key": params_label, "operator": "NotIn", "values": hashes}]);
        }
        objects.push(binding(site, &name, enforcement, selector));
    }
    objects
}

fn binding(site: &str, policy: &str, enforcement: Enforcement, namespaces: Value) -> Value {
    let actions: &[&str] = match enforcement {
        Enforcement::Deny => &["Deny"],
        Enforcement::Warn => &["Warn", "Audit"],
        Enforcement::Audit | Enforcement::Off => &["Audit"],
    };
    // A namespace selector alone would let the policy reach everything at cluster scope.
    let namespaced = rule(&["*"], &["*/*"], &["*"], "Namespaced");
    let matches = json!({"namespaceSelector": namespaces, "resourceRules": [namespaced]});
    let spec =
        json!({"policyName": policy, "validationActions": actions, "matchResources": matches});
    object(site, BINDING, &format!("{policy}.{enforcement}"), "spec", spec)
}

fn rule(groups: &[&str], resources: &[&str], operations: &[&str], scope: &str) -> Value {
    json!({"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": operations, "scope": scope})
}

/// The two webhooks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Hook {
    Validate,
    Mutate,
}

/// A Namespace to create in a dry run. Its refusal shows that the policies, or this webhook, are in
/// force.
pub fn probe(site: &str, hook: Hook) -> Value {
    let metadata = json!({"generateName": "leasehold-probe-", "labels": probe_selector(site, hook)["matchLabels"]});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

fn probe_selector(site: &str, hook: Hook) -> Value {
    json!({"matchLabels": {labels::PROBE: format!("{site}-{hook}")}})
}

fn probe_rules() -> Value {
    json!([rule(&[""], &["namespaces"], &["CREATE"], "Cluster")])
}

/// Written after the guardrails, so that once it refuses with `digest`, the API server has loaded
/// them.
pub fn probe_policy(site: &str, digest: &str) -> [Value; 2] {
    let (name, message) = (naming::base(site), format!("{PROBE_ANSWER}{digest}"));
    let matches = json!({"resourceRules": probe_rules(), "objectSelector": probe_selector(site, Hook::Validate)});
    let spec = json!({"matchConstraints": matches, "validations": [{"expression": "false", "message": message}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    [object(site, POLICY, &name, "spec", spec), object(site, BINDING, &name, "spec", binding)]
}

/// Where API servers find the webhooks.
pub struct Address {
    pub url: String,
    /// The certificates to trust, as PEM.
    pub authorities: String,
}

/// Sends the webhook what any of `guardrails` is about.
pub fn validating(
    site: &str,
    guardrails: &[&Guardrail],
    at: &Address,
    settings: &WebhookSettings,
) -> Value {
    let selected = json!({labels::GUARDED_BY: site});
    let (by_label, others): (Vec<&Guardrail>, Vec<&Guardrail>) =
        guardrails.iter().copied().partition(|it| is_about_labelled_objects(it));
    let mut entries = vec![Entry::main(Hook::Validate, selected.clone(), rules_of(&others))];
    for guardrail in by_label {
        entries.push(Entry {
            name: format!("{}.{}", guardrail.name, Hook::Validate),
            namespaces: json!({"matchLabels": selected}),
            objects: constraints(guardrail)["objectSelector"].clone(),
            rules: rules_of(&[guardrail]).into(),
        });
    }
    configuration(site, Hook::Validate, entries, at, settings)
}

fn constraints(guardrail: &Guardrail) -> &Value {
    &guardrail.spec.policy["spec"]["matchConstraints"]
}

/// One that is about every resource with some label gets a webhook of its own, with that selector.
/// Otherwise every write would be sent, each Secret's included.
fn is_about_labelled_objects(guardrail: &Guardrail) -> bool {
    let constraints = constraints(guardrail);
    let is_wide = |rule: &Value| items(&rule["resources"]).iter().any(|name| name == "*");
    constraints["objectSelector"].is_object()
        && items(&constraints["resourceRules"]).iter().any(is_wide)
}

fn rules_of(guardrails: &[&Guardrail]) -> Vec<Value> {
    let mut rules = Vec::new();
    for written in guardrails.iter().flat_map(|it| items(&constraints(it)["resourceRules"])) {
        let list = |field: &str| items(&written[field]).iter().map(text).collect::<Vec<_>>();
        let rule = rule(&list("apiGroups"), &list("resources"), &list("operations"), "Namespaced");
        if written["scope"] != "Cluster" && !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    rules
}

/// One webhook of a configuration, and the writes that it is sent.
struct Entry {
    name: String,
    namespaces: Value,
    objects: Value,
    rules: Value,
}

impl Entry {
    fn main(hook: Hook, namespace_labels: Value, rules: Vec<Value>) -> Self {
        let namespaces = json!({"matchLabels": namespace_labels});
        Self { name: hook.to_string(), namespaces, objects: json!({}), rules: rules.into() }
    }
}

pub fn mutating(site: &str, at: &Address, settings: &WebhookSettings) -> Value {
    let rules = vec![
        rule(&[""], &["pods"], &["CREATE"], "Namespaced"),
        rule(
            &["apps"],
            &["deployments", "statefulsets", "daemonsets"],
            &["CREATE", "UPDATE"],
            "Namespaced",
        ),
        rule(&["batch"], &["jobs", "cronjobs"], &["CREATE", "UPDATE"], "Namespaced"),
    ];
    let selected = json!({labels::GUARDED_BY: site, labels::POD_DEFAULTS: "true"});
    configuration(
        site,
        Hook::Mutate,
        vec![Entry::main(Hook::Mutate, selected, rules)],
        at,
        settings,
    )
}

/// The Service that a host like `NAME.NAMESPACE.svc` means. API servers seldom use their cluster's
/// DNS, so they need a reference to it. They then expect a certificate for that same host.
fn service(url: &str) -> Option<Value> {
    let url = url::Url::parse(url).ok()?;
    let [name, namespace, "svc"] = url.domain()?.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(
        json!({"name": name, "namespace": namespace, "port": url.port_or_known_default(), "path": url.path()}),
    )
}

fn configuration(
    site: &str,
    hook: Hook,
    mut entries: Vec<Entry>,
    at: &Address,
    settings: &WebhookSettings,
) -> Value {
    let (kind, failure) = match hook {
        Hook::Validate => (VALIDATING, settings.validation_failure),
        Hook::Mutate => (MUTATING, settings.mutation_failure),
    };
    let url = format!("{}/{hook}/{site}", at.url);
    let mut client =
        service(&url).map_or_else(|| json!({"url": url}), |service| json!({"service": service}));
    client["caBundle"] = BASE64_STANDARD.encode(&at.authorities).into();
    let webhook = |Entry { name, namespaces, objects, rules }| {
        let mut webhook = json!({
            "name": format!("{name}.{site}.leasehold.dev"), "clientConfig": client, "rules": rules,
            "namespaceSelector": namespaces, "objectSelector": objects, "matchPolicy": "Equivalent",
            "failurePolicy": failure, "timeoutSeconds": settings.timeout_seconds, "sideEffects": "NoneOnDryRun",
            "admissionReviewVersions": ["v1", "v1beta1"],
        });
        if hook == Hook::Mutate {
            // A later webhook may add a sidecar, which needs the defaults too.
            webhook["reinvocationPolicy"] = "IfNeeded".into();
        }
        webhook
    };
    entries.retain(|entry| !items(&entry.rules).is_empty());
    entries.push(Entry {
        name: "probe".into(),
        namespaces: probe_selector(site, hook),
        objects: json!({}),
        rules: probe_rules(),
    });
    let webhooks = entries.into_iter().map(webhook).collect();
    let mut configuration = object(site, kind, &naming::base(site), "webhooks", webhooks);
    // It selects only managed namespaces, so AKS need not keep it from its own.
    configuration["metadata"]["annotations"] = json!({aks::OPT_OUT: "true"});
    configuration
}
