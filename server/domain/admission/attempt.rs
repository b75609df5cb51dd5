//! One write, as admission sees it.

use serde_json::{Value, json};

use crate::domain::manifest::{Catalog, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
}

/// Someone as the cluster knows them.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Identity {
    pub username: String,
    pub groups: Vec<String>,
}

impl Identity {
    pub fn new(username: impl Into<String>, groups: impl IntoIterator<Item = String>) -> Self {
        Self {
            username: username.into(),
            groups: groups.into_iter().chain(["system:authenticated".into()]).collect(),
        }
    }

    /// Someone without special rights.
    pub fn tenant() -> Self {
        Self::new("tenant", [])
    }

    /// The account under which the controller of a workload makes its pods.
    pub fn controller(kind: &str) -> Self {
        let name = match kind {
            "Deployment" => "replicaset".into(),
            "CronJob" => "job".into(),
            "DaemonSet" => "daemon-set".into(),
            "ReplicationController" => "replication".into(),
            other => other.to_lowercase(),
        };
        let groups = ["system:serviceaccounts", "system:serviceaccounts:kube-system"];
        Self::new(
            format!("system:serviceaccount:kube-system:{name}-controller"),
            groups.map(String::from),
        )
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// An AdmissionRequest without its two objects.
    pub request: Value,
    pub object: Value,
    pub old: Value,
}

impl Attempt {
    /// The creation of `object`, or its update where `old` is not null. A Scale goes to a
    /// Deployment's subresource.
    pub fn write(object: Value, old: Value, by: &Identity, catalog: &Catalog) -> Self {
        let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let scale = (group, name) == ("autoscaling", "Scale");
        let kind = json!({"group": group, "version": version, "kind": name});
        let resource = match scale {
            true => json!({"group": "apps", "version": "v1", "resource": "deployments"}),
            false => {
                json!({"group": group, "version": version, "resource": catalog.resource_of(group, name)})
            }
        };
        let (operation, options) = match old.is_null() && !scale {
            true => (Operation::Create, "CreateOptions"),
            false => (Operation::Update, "UpdateOptions"),
        };
        let request = json!({
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "name": text(&object["metadata"]["name"]), "namespace": text(&object["metadata"]["namespace"]),
            "operation": operation, "userInfo": by, "dryRun": false,
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": options},
        });
        let mut attempt = Self { request, object, old };
        if scale {
            attempt.request["subResource"] = "scale".into();
        }
        attempt
    }

    pub fn operation(&self) -> &str {
        text(&self.request["operation"])
    }

    pub fn creates(&self) -> bool {
        self.operation() == "CREATE"
    }

    pub fn group(&self) -> &str {
        text(&self.request["resource"]["group"])
    }

    pub fn resource(&self) -> &str {
        text(&self.request["resource"]["resource"])
    }

    pub fn subresource(&self) -> &str {
        text(&self.request["subResource"])
    }

    /// Whether it is about a whole object of this resource in the core group.
    pub fn is(&self, resource: &str) -> bool {
        self.resource() == resource && self.group().is_empty() && self.subresource().is_empty()
    }

    pub fn kind(&self) -> &str {
        text(&self.request["kind"]["kind"])
    }

    /// The object's name, or the prefix from which it will be made.
    pub fn name(&self) -> &str {
        let names = [
            &self.request["name"],
            &self.object["metadata"]["name"],
            &self.object["metadata"]["generateName"],
        ];
        names.into_iter().map(text).find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// Empty at cluster scope, and so also for a Namespace.
    pub fn namespace(&self) -> &str {
        if self.is("namespaces") { "" } else { text(&self.request["namespace"]) }
    }

    pub fn user(&self) -> &str {
        text(&self.request["userInfo"]["username"])
    }
}
