//! Operators that admins offer: each upload narrowed once, and what installing it means.

mod extents;
mod install;
mod narrowing;
mod object_id;
mod prepare;
mod probes;
mod template;
#[cfg(test)]
mod tests;

pub use extents::{Cell, Extent, Extents, Grid, GridRow, VERBS};
pub(crate) use install::UNSEEN;
pub use install::{Installed, install_terms};
pub use narrowing::Narrowing;
pub(crate) use narrowing::OperatorRbac;
pub use object_id::{INSTALLER, ObjectId};
pub(crate) use prepare::prepare_with;
pub use prepare::{Prepared, prepare};
pub use probes::{Answer, Probe, questions};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use template::Template;
use utoipa::ToSchema;

use super::sidecar;
use crate::domain::{
    DateTime,
    bundles::Offer,
    rbac::{Finding, Rule},
    values::{
        names::{OperatorName, UserName},
        severity::Severity,
    },
};

/// Stands for the granted namespaces in a stored manifest, until it is applied.
const GRANTED: &str = "leasehold-granted-namespaces";

/// One upload of an operator. It never changes: an upgrade is the next version.
#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub struct Edition {
    pub name: OperatorName,
    pub version: i32,
    pub uploaded_by: UserName,
    pub uploaded_at: DateTime,
    #[sqlx(json)]
    #[serde(flatten)]
    pub about: About,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct About {
    pub images: Vec<String>,
    /// Its namespaced custom resources, which a grant gives to the tenant.
    pub kinds: Vec<CustomKind>,
    pub offer: Offer,
    pub watches: Vec<WatchSetting>,
    /// What keeps the narrowed operator from being both safe and working.
    pub concerns: Vec<Remark>,
}

/// The fields of an upload besides its name and its manifest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(crate) struct UploadOptions {
    pub operator_namespace: Option<String>,
    pub without: Vec<String>,
    pub allow_cluster_read: bool,
    pub watch: Option<String>,
    pub watch_one: bool,
    pub watch_container: Option<String>,
    pub watch_also: Vec<String>,
    pub watch_repeat: bool,
    pub watch_remove: Vec<String>,
    pub watch_set: Vec<String>,
    pub scope: Option<String>,
}

/// What is long, and is read only for one edition at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Analysis {
    /// Of the manifest as it was uploaded.
    pub findings: Vec<Remark>,
    pub withheld: Vec<String>,
    pub notes: Vec<String>,
    pub before: Extents,
    pub after: Extents,
    pub probes: Vec<Probe>,
    /// The objects as an approver sees them: without schemas, and without the values of Secrets.
    pub outline: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CustomKind {
    pub group: String,
    pub plural: String,
    pub kind: String,
}

/// A flag or variable that limits what a workload watches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WatchSetting {
    pub workload: String,
    pub container: String,
    pub setting: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Remark {
    pub code: String,
    pub severity: Severity,
    pub message: String,
}

impl From<&Finding> for Remark {
    fn from(finding: &Finding) -> Self {
        Self {
            code: finding.code.to_string(),
            severity: finding.severity,
            message: in_words(&finding.message),
        }
    }
}

fn in_words(text: &str) -> String {
    text.replace(GRANTED, "the granted namespaces")
}

impl About {
    /// Its watch takes one namespace, so only one can be granted.
    pub fn serves_one(&self) -> bool {
        self.watches.iter().any(|watch| watch.value == GRANTED)
    }

    pub(crate) fn has_proxy(&self) -> bool {
        self.watches.iter().any(|watch| watch.container == sidecar::CONTAINER)
    }

    /// How many namespaces can be granted, where that is limited.
    pub(crate) fn most_served(&self) -> Option<usize> {
        // One of a proxy's namespaces is the operator's own.
        let by_proxy = self.has_proxy().then_some(sidecar::MOST_NAMESPACES - 1);
        if self.serves_one() { Some(1) } else { by_proxy }
    }

    /// What it takes to find its custom resources and get rid of them, and no more. `patch` takes
    /// off a finalizer that the operator is not there to run.
    pub(crate) fn clean_up_rules(&self) -> Vec<Rule> {
        let verbs = ["get", "list", "watch", "patch", "delete", "deletecollection"];
        let rule_for = |kind: &CustomKind| Rule {
            api_groups: vec![kind.group.clone()],
            resources: vec![kind.plural.clone()],
            verbs: verbs.map(String::from).into(),
            ..Rule::default()
        };
        self.kinds.iter().map(rule_for).collect()
    }

    /// The settings that make it watch `granted`.
    pub fn watches_for(&self, granted: &[String]) -> Vec<WatchSetting> {
        let filled =
            |watch: &WatchSetting| template::watch_value(&watch.value, granted, self.offer.home());
        self.watches
            .iter()
            .map(|watch| WatchSetting { value: filled(watch), ..watch.clone() })
            .collect()
    }
}
