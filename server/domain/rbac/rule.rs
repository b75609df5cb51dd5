//! A rule as a role writes it, and in words.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::allowance::LONGEST_NAME;
use crate::domain::{listed, values::visible};

/// A misspelt key is refused, since the rule would silently allow something else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = RbacRule)]
pub struct Rule {
    #[serde(deserialize_with = "texts", skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    #[serde(deserialize_with = "texts", skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(deserialize_with = "texts", skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    #[serde(
        rename = "nonResourceURLs",
        deserialize_with = "texts",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub urls: Vec<String>,
    #[serde(deserialize_with = "texts")]
    pub verbs: Vec<String>,
}

/// The API server reads a null list as empty and a null item as `""`, which is the core group.
fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = Option::<Vec<Option<String>>>::deserialize(deserializer)?;
    Ok(items.into_iter().flatten().map(Option::unwrap_or_default).collect())
}

impl Rule {
    /// How many rights it spells out.
    pub fn size(&self) -> usize {
        let factors =
            [self.api_groups.len(), self.resources.len(), self.resource_names.len().max(1)];
        let targets =
            factors.into_iter().fold(1, usize::saturating_mul).saturating_add(self.urls.len());
        targets.saturating_mul(self.verbs.len())
    }

    /// Why the API server, or Leasehold for its size, would refuse it.
    pub fn fault(&self) -> Option<&'static str> {
        let lists =
            [&self.api_groups, &self.resources, &self.resource_names, &self.urls, &self.verbs];
        match (self.urls.is_empty(), self.api_groups.is_empty(), self.resources.is_empty()) {
            _ if self.verbs.is_empty() => Some("it has no verbs"),
            _ if lists.into_iter().flatten().any(|it| it.len() > LONGEST_NAME) => {
                Some("it has a name of over 512 characters")
            }
            (true, true, _) => Some("it has no apiGroups; the core group is written \"\""),
            (true, _, true) => Some("it has no resources"),
            (false, false, _) | (false, _, false) => {
                Some("it names both resources and nonResourceURLs")
            }
            _ => None,
        }
    }
}

/// As kubectl names a resource: `deployments.apps/scale`.
pub fn qualified(group: &str, resource: &str) -> String {
    match resource.split_once('/') {
        _ if group.is_empty() => resource.into(),
        Some((parent, subresource)) => format!("{parent}.{group}/{subresource}"),
        None => format!("{resource}.{group}"),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resources = self
            .api_groups
            .iter()
            .flat_map(|group| self.resources.iter().map(|it| qualified(group, it)));
        let targets = resources.chain(self.urls.iter().cloned());
        write!(f, "{} on {}", names(&self.verbs), names(targets))?;
        if !self.resource_names.is_empty() {
            write!(f, " named {}", names(&self.resource_names))?;
        }
        Ok(())
    }
}

/// A name with a space or a comma is quoted, since it would read as two names, or as another.
fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let in_list = |name: &str| {
        let is_ambiguous = name.is_empty() || name.contains([' ', '\t', '\r', '\n', ',']);
        if is_ambiguous { format!("\"{}\"", visible::line(name)) } else { name.to_owned() }
    };
    listed(names.into_iter().map(|name| in_list(name.as_ref())))
}
