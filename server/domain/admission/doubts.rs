//! What in a guardrail compiles, and is probably a slip all the same.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Policy;
use crate::domain::listed;

impl Policy {
    /// A key that is read and not given, or given and not read, is usually one key spelt two ways.
    pub(crate) fn doubts_about_params(&self, params: &Value) -> Vec<String> {
        let Some(given) = params.as_object() else { return Vec::new() };
        let (mut paths, mut is_read_whole) = (BTreeSet::new(), false);
        for (_, _, expression) in self.all_expressions() {
            let inspection = expression.inspect();
            let read: Vec<_> =
                inspection.fields.iter().filter(|path| path[0] == "params").collect();
            let selections = read.iter().filter(|path| path.len() == 2).count();
            is_read_whole |= inspection.mentions_of("params") > selections;
            paths.extend(read.into_iter().map(|path| path[1..].to_vec()));
        }
        let mut doubts: Vec<_> = paths.iter().filter_map(|path| missing(params, path)).collect();
        // A whole object of params, such as a ConfigMap, also says what it is.
        let is_own = |key: &&String| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata");
        let unread =
            given.keys().filter(is_own).filter(|key| paths.iter().all(|it| it[0] != **key));
        if !is_read_whole {
            doubts.extend(unread.map(|key| format!("The params have {key}, which nothing reads.")));
        }
        doubts
    }

    /// The groups and resources that its rules name without a wildcard.
    pub(crate) fn named_resources(&self) -> Vec<(&[String], &str)> {
        let mut named = Vec::new();
        for rule in self.constraints.resource_rules.iter().filter(|it| it.names_its_groups()) {
            let resources = rule.resources.iter().filter_map(|name| name.split('/').next());
            named.extend(resources.filter(|it| *it != "*").map(|it| (&rule.api_groups[..], it)));
        }
        named.dedup();
        named
    }
}

fn missing(params: &Value, path: &[String]) -> Option<String> {
    let (key, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(params, |value, step| value.get(step))?.as_object()?;
    let has = listed(parent.keys());
    let doubt =
        format!("The policy reads params.{}, which is not given. There is: {has}.", path.join("."));
    (!parent.contains_key(key)).then_some(doubt)
}
