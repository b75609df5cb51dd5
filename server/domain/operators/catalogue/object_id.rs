//! Names one of an operator's objects, and says who writes it, in what order, and whether it is
//! ever deleted.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::{
    bundles::{kind_of, name_of},
    manifest::{Catalog, RBAC_GROUP, text},
};

/// Whom Leasehold acts as in an operator's own namespace, where it must write kinds that its own
/// role does not name.
pub const INSTALLER: &str = "system:leasehold:installer";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    pub kind: String,
    /// Empty at cluster scope.
    pub namespace: String,
    pub name: String,
    pub api_version: String,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        let (namespace, api_version) =
            (text(&object["metadata"]["namespace"]), text(&object["apiVersion"]));
        Self {
            kind: kind_of(object).into(),
            namespace: namespace.into(),
            name: name_of(object).into(),
            api_version: api_version.into(),
        }
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is_rbac(&self) -> bool {
        self.group() == RBAC_GROUP
    }

    /// Whether it is read and written as [`INSTALLER`].
    pub fn is_the_installers(&self) -> bool {
        !self.namespace.is_empty() && !self.is_rbac()
    }

    /// The same object, in whichever version of its API.
    pub fn is(&self, other: &Self) -> bool {
        (self.group(), &self.kind, self.label()) == (other.group(), &other.kind, other.label())
    }

    pub fn label(&self) -> String {
        if self.namespace.is_empty() {
            self.name.clone()
        } else {
            format!("{}/{}", self.namespace, self.name)
        }
    }

    /// Whether it is data or holds some, so that no removal or upgrade deletes it.
    pub fn is_kept(&self) -> bool {
        let built_in = Catalog::is_built_in(self.group());
        let data =
            ["CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"];
        !built_in || data.contains(&self.kind.as_str())
    }

    /// What others rest on comes first, and a webhook after the workload that answers it.
    pub fn rank(&self) -> u8 {
        match self.kind.as_str() {
            "Namespace" => 0,
            "CustomResourceDefinition" => 1,
            "ClusterRole" | "Role" => 2,
            "ClusterRoleBinding" | "RoleBinding" => 3,
            "ServiceAccount" | "Secret" | "ConfigMap" | "Service" | "PriorityClass" => 4,
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" | "APIService" => 6,
            _ => 5,
        }
    }

    /// Whether an installation of this mode has it.
    pub(super) fn is_in(&self, rbac_only: bool) -> bool {
        let for_installer = self.name.starts_with("leasehold-installer-");
        !rbac_only || self.kind == "Namespace" || (self.is_rbac() && !for_installer)
    }
}
