//! What a profile hands to each of its namespaces from outside: copies and standing grants.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::profile::ProfileSpec;
use crate::{
    domain::{
        bundles::{NAME, key_of},
        people::subject::Subject,
        values::{
            labels,
            names::{NamespaceName, OWN_NAMESPACE, ObjectName, RoleName, TenantName},
        },
    },
    error::FieldError,
};

const MOST_COPIES: usize = 20;
const MOST_GRANTS: usize = 20;
const MOST_TENANTS: usize = 2000;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum CopyKind {
    Secret,
    ConfigMap,
}

/// A Secret or ConfigMap of the same cluster, which each namespace gets under the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CopySource {
    pub kind: CopyKind,
    pub namespace: NamespaceName,
    pub name: ObjectName,
}

/// A role that someone has in every namespace of a profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StandingGrant {
    pub subject: Subject,
    pub role: RoleName,
}

impl fmt::Display for CopySource {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

impl CopySource {
    /// Why this live Namespace may hold no source.
    pub(crate) fn refuse_home(namespace: &Value) -> Option<&'static str> {
        let marks = &namespace["metadata"]["labels"];
        if marks[labels::TENANT].is_string() {
            return Some("It is in a tenant's namespace, whose people could change it.");
        }
        marks[labels::SYSTEM].is_string().then_some(IN_OWN_NAMESPACE)
    }

    /// Why this live object may not be copied.
    pub(crate) fn refuse(source: &Value) -> Option<&'static str> {
        let is_token = source["type"] == "kubernetes.io/service-account-token";
        is_token.then_some("It is a ServiceAccount's token, which cannot be a source.")
    }
}

pub(crate) const IN_OWN_NAMESPACE: &str = "It is in Leasehold's own namespace.";

impl ProfileSpec {
    pub(crate) fn is_open_to(&self, tenant: &TenantName) -> bool {
        self.tenants.is_empty() || self.tenants.contains(tenant)
    }

    pub(super) fn privilege_faults(&self) -> Vec<FieldError> {
        let mut faults = Vec::new();
        for (field, count, most) in [
            ("copies", self.copies.len(), MOST_COPIES),
            ("grants", self.grants.len(), MOST_GRANTS),
            ("tenants", self.tenants.len(), MOST_TENANTS),
        ] {
            if count > most {
                faults.push(FieldError::new(field, format!("Give at most {most}.")));
            }
        }
        let mut keys: BTreeSet<_> = self.objects.iter().map(key_of).collect();
        for (index, source) in self.copies.iter().enumerate().take(MOST_COPIES) {
            let why = if source.namespace.as_str() == OWN_NAMESPACE {
                IN_OWN_NAMESPACE
            } else if source.name.starts_with(NAME) {
                "Names that start with leasehold are Leasehold's own."
            } else if !keys.insert(format!("{}/{}", source.kind, source.name)) {
                "The profile already has an object or a copy of this kind and name."
            } else {
                continue;
            };
            faults.push(FieldError::new(format!("copies.{index}"), format!("{source}: {why}")));
        }
        faults
    }
}
