//! What a namespace's NetworkPolicies add up to, whoever wrote them.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::{
    listed,
    manifest::{items, text},
    values::labels,
};

const DNS_PORT: u16 = 53;

/// A NetworkPolicy as its cluster reported it.
#[derive(sqlx::FromRow)]
pub struct SeenPolicy {
    pub name: String,
    pub spec: Value,
}

/// One direction of a namespace's traffic. Policies only add up, so every path counts.
#[derive(Debug, Serialize, ToSchema)]
pub struct Reach {
    /// A policy of this direction selects every pod. Otherwise the pods that none selects are open.
    pub limited: bool,
    /// Some rule names no peer, or every namespace or address, and so cancels the limit for its pods and ports.
    pub open_to_all: bool,
    pub paths: Vec<Path>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetworkPath)]
pub struct Path {
    /// Who is at the other end, in words.
    pub peer: String,
    pub ports: String,
    /// Which of the namespace's pods it is about.
    pub pods: String,
    pub policy: String,
    /// The policy is in the namespace's bundle, and so was approved.
    pub managed: bool,
}

impl Reach {
    pub fn inward(policies: &[SeenPolicy], is_managed: impl Fn(&str) -> bool) -> Self {
        Self::of(policies, ["Ingress", "ingress", "from"], is_managed)
    }

    pub fn outward(policies: &[SeenPolicy], is_managed: impl Fn(&str) -> bool) -> Self {
        Self::of(policies, ["Egress", "egress", "to"], is_managed)
    }

    fn of(
        policies: &[SeenPolicy],
        [policy_type, rules, side]: [&str; 3],
        is_managed: impl Fn(&str) -> bool,
    ) -> Self {
        let mut reach = Self { limited: false, open_to_all: false, paths: Vec::new() };
        for SeenPolicy { name, spec } in policies {
            if !items(&spec["policyTypes"]).iter().any(|given| given == policy_type) {
                continue;
            }
            let selected = requirements(&spec["podSelector"]);
            let managed = is_managed(name);
            reach.limited |= selected.is_empty();
            for rule in items(&spec[rules]) {
                let is_for_dns = policy_type == "Egress" && has_only_port(rule, DNS_PORT);
                reach.open_to_all |= names_everyone(&rule[side]) && !is_for_dns && !managed;
                for peer in peers_in_words(&rule[side]) {
                    reach.paths.push(Path {
                        peer,
                        ports: ports_in_words(&rule["ports"]),
                        pods: pods_in_words(&selected),
                        policy: name.clone(),
                        managed,
                    });
                }
            }
        }
        reach
    }
}

fn has_only_port(rule: &Value, number: u16) -> bool {
    let ports = items(&rule["ports"]);
    !ports.is_empty() && ports.iter().all(|it| it["port"] == number && it["endPort"].is_null())
}

fn names_everyone(peers: &Value) -> bool {
    let is_everyone = |peer: &Value| {
        let namespaces = &peer["namespaceSelector"];
        let is_every_namespace = namespaces.is_object() && requirements(namespaces).is_empty();
        is_every_namespace || text(&peer["ipBlock"]["cidr"]).ends_with("/0")
    };
    items(peers).is_empty() || items(peers).iter().any(is_everyone)
}

pub(super) fn peers_in_words(peers: &Value) -> Vec<String> {
    match items(peers) {
        [] => vec!["anywhere".into()],
        peers => peers.iter().map(peer_in_words).collect(),
    }
}

fn peer_in_words(peer: &Value) -> String {
    let block = &peer["ipBlock"];
    if block.is_object() {
        let addresses = format!("the addresses {}", text(&block["cidr"]));
        return match items(&block["except"]) {
            [] => addresses,
            excepted => format!("{addresses} but {}", listed(excepted.iter().map(text))),
        };
    }
    let pods = pods_in_words(&requirements(&peer["podSelector"]));
    match &peer["namespaceSelector"] {
        Value::Null => format!("{pods} of this namespace"),
        selector => format!("{pods} of {}", namespaces_in_words(selector)),
    }
}

fn pods_in_words(requirements: &[String]) -> String {
    if requirements.is_empty() {
        return "all pods".into();
    }
    format!("the pods with {}", listed(requirements))
}

fn namespaces_in_words(selector: &Value) -> String {
    let all = requirements(selector);
    let name = selector["matchLabels"][labels::NAME].as_str();
    let tenant = selector["matchLabels"][labels::TENANT].as_str();
    let first = &selector["matchExpressions"][0];
    match (all.len(), name, tenant) {
        (0, ..) => "every namespace".into(),
        (1, Some(name), _) => name.into(),
        (1, _, Some(tenant)) => format!("the namespaces of tenant {tenant}"),
        (2, Some(name), Some(tenant)) => format!("{name} (tenant {tenant})"),
        (1, ..) if first["key"] == labels::NAME && first["operator"] == "In" => {
            listed(items(&first["values"]).iter().map(text))
        }
        _ => format!("the namespaces with {}", listed(all)),
    }
}

/// Each as `kubectl --selector` writes it.
fn requirements(selector: &Value) -> Vec<String> {
    let pairs = selector["matchLabels"].as_object().into_iter().flatten();
    let mut all: Vec<_> = pairs.map(|(key, value)| format!("{key}={}", text(value))).collect();
    for expression in items(&selector["matchExpressions"]) {
        let key = text(&expression["key"]);
        let values = listed(items(&expression["values"]).iter().map(text));
        all.push(match text(&expression["operator"]) {
            "Exists" => key.into(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({values})", operator.to_lowercase()),
        });
    }
    all
}

pub(super) fn ports_in_words(ports: &Value) -> String {
    let in_words = |entry: &Value| {
        let protocol = entry["protocol"].as_str().unwrap_or("TCP");
        match (&entry["port"], &entry["endPort"]) {
            (Value::Null, _) => format!("every {protocol} port"),
            (Value::String(name), _) => format!("{protocol} {name}"),
            (port, Value::Null) => format!("{protocol} {port}"),
            (first, last) => format!("{protocol} {first} to {last}"),
        }
    };
    match items(ports) {
        [] => "every port".into(),
        entries => listed(entries.iter().map(in_words)),
    }
}
