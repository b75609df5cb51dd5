//! Which writes a policy or a binding applies to.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Attempt;
use crate::domain::manifest::text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Relation,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Relation {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn selects(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        let met = |Requirement { key, operator, values }: &Requirement| {
            let among = || values.iter().any(|value| labels[key] == *value);
            match operator {
                Relation::In => among(),
                Relation::NotIn => !among(),
                Relation::Exists => !labels[key].is_null(),
                Relation::DoesNotExist => labels[key].is_null(),
            }
        };
        self.match_labels.iter().all(|(key, value)| labels[key] == *value)
            && self.match_expressions.iter().all(met)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    pub api_groups: Vec<String>,
    api_versions: Vec<String>,
    pub operations: Vec<String>,
    pub resources: Vec<String>,
    #[serde(default)]
    resource_names: Vec<String>,
    scope: Option<Scope>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Scope {
    Cluster,
    Namespaced,
    #[serde(rename = "*")]
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
enum Versions {
    Exact,
    #[default]
    Equivalent,
}

impl Rule {
    pub fn names_its_groups(&self) -> bool {
        self.api_groups.iter().all(|group| group != "*")
    }

    fn covers(&self, attempt: &Attempt, versions: Versions) -> bool {
        let fits = |pattern: &str, name: &str| pattern == "*" || pattern == name;
        let any =
            |patterns: &[String], name: &str| patterns.iter().any(|pattern| fits(pattern, name));
        let (group, resource, subresource) =
            (attempt.group(), attempt.resource(), attempt.subresource());
        let named = |pattern: &String| {
            let (main, part) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(main, resource) && fits(part, subresource)
        };
        let equivalent = versions == Versions::Equivalent;
        // Old clusters serve these under two groups.
        let moved =
            || equivalent && group == "extensions" && any(&self.api_groups, "networking.k8s.io");
        self.resources.iter().any(named)
            && (any(&self.api_groups, group) || moved())
            && any(&self.operations, attempt.operation())
            && (equivalent
                || any(&self.api_versions, text(&attempt.request["resource"]["version"])))
            && (self.resource_names.is_empty()
                || self.resource_names.iter().any(|name| name == attempt.name()))
            && match self.scope {
                Some(Scope::Cluster) => attempt.namespace().is_empty(),
                Some(Scope::Namespaced) => !attempt.namespace().is_empty(),
                Some(Scope::Any) | None => true,
            }
    }
}

/// A policy's `matchConstraints`, or a binding's `matchResources`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Match {
    namespace_selector: Selector,
    object_selector: Selector,
    pub resource_rules: Vec<Rule>,
    exclude_resource_rules: Vec<Rule>,
    match_policy: Versions,
}

impl Match {
    /// A namespace selector lets through all that is at cluster scope, but reads a Namespace's own
    /// labels.
    pub fn covers(&self, attempt: &Attempt, namespace: &Value) -> bool {
        let any = |rules: &[Rule]| rules.iter().any(|rule| rule.covers(attempt, self.match_policy));
        let mut objects =
            [&attempt.object, &attempt.old].into_iter().filter(|object| !object.is_null());
        let home = || match objects.clone().next() {
            Some(object) if attempt.is("namespaces") => self.namespace_selector.selects(object),
            _ => attempt.namespace().is_empty(),
        };
        (self.namespace_selector.selects(namespace) && !attempt.is("namespaces") || home())
            && (self.resource_rules.is_empty() || any(&self.resource_rules))
            && !any(&self.exclude_resource_rules)
            && (self.object_selector.is_empty()
                || objects.any(|object| self.object_selector.selects(object)))
    }
}
